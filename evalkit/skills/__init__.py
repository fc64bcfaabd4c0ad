"""Agent Skills: where they are, whether they are valid, and whether they loaded."""

"""Step 3: turn trials into figures."""

"""Step 1: read the cases that a team wrote."""

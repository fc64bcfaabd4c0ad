"""Step 5: render a stored run."""

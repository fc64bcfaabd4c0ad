"""Small projects that evalkit evaluates."""

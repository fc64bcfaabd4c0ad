"""Step 4: hold the trials against the baseline and decide."""

"""Step 2: run the agent on a case in a fresh workspace, and grade what it did."""

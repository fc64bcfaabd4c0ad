"""The folder that a trial runs in, and what the agent changed there."""

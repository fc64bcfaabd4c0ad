"""Tells whether a change made an AI agent worse: cases -> trials -> metrics -> gate -> reports."""

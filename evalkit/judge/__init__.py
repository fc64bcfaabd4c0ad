"""Grading by a model, and measuring that model."""

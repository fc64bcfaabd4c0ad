"""Drives the five steps for one run."""

"""Checks: each is a class in one of these modules, found by its `type`."""

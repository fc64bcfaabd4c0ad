"""Grows the suite from production: traces become draft cases."""

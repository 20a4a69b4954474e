"""A spec bound to data."""

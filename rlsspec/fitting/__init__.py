"""From a spec and data to results."""

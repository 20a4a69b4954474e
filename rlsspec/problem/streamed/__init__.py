"""A spec bound to rows that are read block by block."""

"""Choosing the value marked `auto`, and those in a `grid:`."""

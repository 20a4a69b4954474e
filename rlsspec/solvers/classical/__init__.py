"""The classical methods, by name: short references that the one certificate judges."""

"""Results in forms made for reading."""

"""The built-in penalties, one a file."""

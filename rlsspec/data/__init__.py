"""Files, frames and arrays, turned into checked numbers."""

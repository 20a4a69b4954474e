"""Fast paths for penalties and constraints on differences."""

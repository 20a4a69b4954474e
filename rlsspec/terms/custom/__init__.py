"""Terms given by their own methods: calling those methods, and testing them against each other."""

"""Best subsets: the routes for `l0` and `cardinality`."""

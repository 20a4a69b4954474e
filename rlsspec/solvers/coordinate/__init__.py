"""A smooth loss under penalties that split by coefficient: working sets, sweeps and exact support steps."""

"""The spec: one model for YAML and Python."""

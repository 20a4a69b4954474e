"""Verdicts on other people's answers and terms."""

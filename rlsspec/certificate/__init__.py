"""The one judge of every solver's answer."""

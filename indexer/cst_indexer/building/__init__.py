"""From inputs to a new version of an index."""

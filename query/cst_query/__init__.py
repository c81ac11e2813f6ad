"""From an index to answers. Nothing here changes an index."""

"""A source as it is stored: its documents, their typed fields, and where it came from."""

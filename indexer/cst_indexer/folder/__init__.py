"""The index on disk: immutable versions, and a pointer to the live one."""

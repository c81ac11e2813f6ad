"""A pretrained sentence encoder as one more signal."""

from cst_indexer.encoder.encoding import encode

__all__ = ["encode"]

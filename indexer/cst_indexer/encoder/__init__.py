"""A pretrained sentence encoder as one more signal."""

from cst_indexer.encoder.encoding import encode, tune

__all__ = ["encode", "tune"]

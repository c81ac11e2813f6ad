"""A pretrained sentence encoder as one more signal."""

from cst_indexer.encoder.encoding import encode, encoded, tune

__all__ = ["encode", "encoded", "tune"]

"""The combined score: one pipeline that blocks, retrieves, re-ranks and calibrates."""

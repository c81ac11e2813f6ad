"""Entity linking: which of one source's documents a name stands for, in a text of another source."""

from cst_query.linking.linker import Linker
from cst_query.linking.links import Candidate, Link, Reason
from cst_query.linking.mentions import Mentions, UnmarkedTexts, read_mentions

__all__ = ["Candidate", "Link", "Linker", "Mentions", "Reason", "UnmarkedTexts", "read_mentions"]

"""From text in any script to counts of terms."""

from cst_indexer.words.splitting import VERSION, split_words
from cst_indexer.words.vocabulary import Vocabulary

__all__ = ["VERSION", "Vocabulary", "split_words"]

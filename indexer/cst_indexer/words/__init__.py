"""From text in any script to counts of terms."""

from cst_indexer.words.dictionary import Dictionary
from cst_indexer.words.discovery import learn_dictionary
from cst_indexer.words.folding import fold
from cst_indexer.words.splitting import VERSION, split_words
from cst_indexer.words.vocabulary import Vocabulary

__all__ = ["VERSION", "Dictionary", "Vocabulary", "fold", "learn_dictionary", "split_words"]

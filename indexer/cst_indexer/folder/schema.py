"""The names under which an index stores its parts. `docs/format.md` lists their members."""

from cst_core.corpus import Links
from cst_core.ranking.calibration import Calibration
from cst_core.ranking.candidates import Beliefs, CandidateCache
from cst_core.ranking.model import Direction, Heldout, PairModel, Quality
from cst_core.ranking.records import ColumnPair
from cst_core.ranking.rivals import Claims
from cst_core.ranking.signals import SIGNALS
from cst_core.ranking.signals.latent import LatentMap
from cst_core.retrieval.postings import Postings
from cst_core.retrieval.segments import Segment, Segmented
from cst_core.retrieval.top import Top
from cst_core.retrieval.vectors import Dense
from cst_core.topics import Blda, Cst, TopicSettings
from cst_core.topics.fold_in import FoldIn
from cst_core.topics.model import FittedMixes, SourceTopics
from cst_core.topics.sparse_phi import SparsePhi
from cst_core.topics.words import TopicWords
from cst_indexer.model import Model, Settings, SourcePair
from cst_indexer.snapshot import Drift, Precomputed, Snapshot
from cst_indexer.sources.origin import Origin
from cst_indexer.sources.rows import CompressedTexts, Rows
from cst_indexer.sources.source import Source
from cst_indexer.stores.approximate import FaissIndex, FaissIndexed
from cst_indexer.stores.spaces import Searchable
from cst_indexer.words import Dictionary, Vocabulary
from cst_indexer.words.speller import Speller

_TYPES: dict[str, type] = {
    "version": Snapshot,
    "settings": Settings,
    "topic settings": TopicSettings,
    "inputs": Origin,
    "drift": Drift,
    "links": Links,
    "source": Source,
    "segments": Segmented,
    "segment": Segment,
    "documents": Rows,
    "texts": CompressedTexts,
    "searchable": Searchable,
    "space": FaissIndexed,
    "dense": Dense,
    "postings": Postings,
    "faiss": FaissIndex,
    "precomputed": Precomputed,
    "candidate cache": CandidateCache,
    "candidates": Top,
    "beliefs": Beliefs,
    "claims": Claims,
    "model": Model,
    "vocabulary": Vocabulary,
    "dictionary": Dictionary,
    "speller": Speller,
    "source pair": SourcePair,
    "column pair": ColumnPair,
    "pair model": PairModel,
    "direction": Direction,
    "calibration": Calibration,
    "held-out": Heldout,
    "quality": Quality,
    "latent map": LatentMap,
    "blda": Blda,
    "cst": Cst,
    "source topics": SourceTopics,
    "topic words": TopicWords,
    "phi": SparsePhi,
    "fold-in": FoldIn,
    "fitted mixes": FittedMixes,
}


def types() -> dict[str, type]:
    return _TYPES | SIGNALS


def name_of(kind: type) -> str:
    return next(name for name, each in types().items() if each is kind)

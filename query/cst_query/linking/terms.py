"""Terms known by their hashes alone: names and contexts hold many that the index's vocabulary lacks."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from anyascii import anyascii

from cst_core.arrays import Ints, Keys, Sparse
from cst_core.sparse import entry_rows, matrix_of, unit_length, with_values
from cst_indexer.words.spans import Spans
from cst_indexer.words.splitting import Words, code_points
from cst_indexer.words.tally import Tally

_COLUMNS = 2**20


def as_written(names: Sequence[str]) -> list[str]:
    return [" ".join(unicodedata.normalize("NFKC", name).split()) for name in names]


def as_words(names: Sequence[str]) -> list[str]:
    """Without case and punctuation, unless nothing else would be left."""
    return [words[:-1] or name.strip() for words, name in zip(Words.of(names).texts(), names, strict=True)]


def wholes(texts: Sequence[str]) -> Tally:
    """Each text as one term. An empty text has none."""
    lengths = np.array([len(text) for text in texts], np.int32)
    ends = np.cumsum(lengths, dtype=np.int32)
    kept = lengths > 0
    return Tally.of(Spans(code_points("".join(texts)), (ends - lengths)[kept], ends[kept], _firsts(kept)))


def phrases(texts: Sequence[str], longest: int) -> Tally:
    """Every run of up to so many words, keyed as `wholes` keys a name `as_words`."""
    words = Words.of(texts)
    begins, ends, firsts = _runs(words.firsts, np.arange(1, longest + 1))
    return Tally.of(Spans(words.characters, words.starts[begins], words.starts[ends] - 1, firsts))


def spellings(names: Sequence[str]) -> Sparse:
    """Unit rows of the letter triples of names, in Latin letters."""
    framed = [f" {''.join(filter(str.isalnum, anyascii(name).lower()))} " for name in names]
    runs = _runs(_firsts(np.array([len(name) for name in framed], np.int32)), np.array([3]))
    return unit_length(hashed(Tally.of(Spans(code_points("".join(framed)), *runs))))


def hashed(tally: Tally) -> Sparse:
    """The counts, in columns that all tallies share."""
    counts = tally.counts
    columns = columns_of(tally.keys)[counts.indices]
    return matrix_of(entry_rows(counts), columns, counts.data, (counts.shape[0], _COLUMNS))


def columns_of(keys: Keys) -> Ints:
    return (keys % np.uint64(_COLUMNS)).astype(np.int32)


def presence(matrix: Sparse) -> Sparse:
    return with_values(matrix, np.ones(matrix.nnz))


def cells(matrix: Sparse, rows: Ints, columns: Ints) -> np.ndarray:
    """`matrix[rows, columns]`, as an array also when there are none."""
    return np.asarray(matrix[rows, columns]) if len(rows) else np.zeros(0, np.float32)


def _firsts(counts: np.ndarray) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)


def _runs(firsts: Ints, sizes: Ints) -> tuple[Ints, Ints, Ints]:
    """The runs of these sizes within each text's units: where they begin and end, and each text's first."""
    limits = np.repeat(firsts[1:], np.diff(firsts))
    fits = np.arange(firsts[-1])[:, None] + sizes <= limits[:, None]  # [units, sizes]
    begins, size = np.nonzero(fits)
    return begins.astype(np.int32), (begins + sizes[size]).astype(np.int32), _firsts(fits.sum(axis=1))[firsts]

"""Counting a batch's terms by 64-bit keys, so that no word ever becomes a Python object."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cst_core.arrays import Floats, Ints, Keys, Sparse
from cst_core.kernel import kernel
from cst_core.sparse import csr, read_only
from cst_indexer.words.spans import Spans
from cst_indexer.words.splitting import Characters


@dataclass(frozen=True)
class Tally:
    """A batch's counts over the batch's own terms."""

    keys: Keys  # [terms], ascending
    counts: Sparse  # [texts, terms]
    letters: np.ndarray  # each term's UTF-8, end to end
    edges: np.ndarray  # [terms + 1]

    @classmethod
    def of(cls, spans: Spans) -> "Tally":
        characters = read_only(spans.characters)
        keys, examples, values, terms, firsts = _count(characters, spans.starts, spans.ends, spans.firsts)
        order = np.argsort(keys)
        columns = np.empty(len(keys), np.int32)
        columns[order] = np.arange(len(keys))
        counts = csr(values, columns[terms], firsts, (len(firsts) - 1, len(keys)))
        examples = examples[order]
        return cls(keys[order], counts, *_utf8(characters, spans.starts[examples], spans.ends[examples]))

    def spellings(self) -> pa.Array:
        buffers = [None, pa.py_buffer(self.edges), pa.py_buffer(self.letters)]
        return pa.Array.from_buffers(pa.large_string(), len(self.keys), buffers)

    def spelt(self, term: int) -> str:
        return self.letters[self.edges[term] : self.edges[term + 1]].tobytes().decode()

    def renumbered(self, columns: Ints, width: int) -> Sparse:
        """The counts with each term in another column."""
        counts = csr(
            self.counts.data.copy(),
            columns[self.counts.indices],
            self.counts.indptr.copy(),
            (self.counts.shape[0], width),
        )
        counts.sum_duplicates()
        return counts


@kernel
def _count(
    characters: Characters, starts: Ints, ends: Ints, firsts: Ints
) -> tuple[Keys, Ints, Floats, Ints, Ints]:
    """Each distinct term's key and first span, then the values, terms and row starts of the counts."""
    size = 1
    while size <= len(starts):
        size *= 2
    slots = np.full(2 * size, -1, np.int32)  # open addressing, at most half full
    keys, examples = np.empty(len(starts), np.uint64), np.empty(len(starts), np.int32)
    latest = np.empty(len(starts), np.int32)  # each term's newest entry
    values, terms = np.empty(len(starts), np.float32), np.empty(len(starts), np.int32)
    rows = np.zeros(len(firsts), np.int32)
    distinct = entries = 0
    for text in range(len(firsts) - 1):
        for span in range(firsts[text], firsts[text + 1]):
            key = _key(characters, starts[span], ends[span])
            slot = np.int64(key >> np.uint64(32)) & (len(slots) - 1)
            while slots[slot] >= 0 and keys[slots[slot]] != key:
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot], keys[distinct], examples[distinct], latest[distinct] = distinct, key, span, -1
                distinct += 1
            term = slots[slot]
            if latest[term] < rows[text]:
                latest[term], terms[entries], values[entries] = entries, term, 0
                entries += 1
            values[latest[term]] += 1
        rows[text + 1] = entries
    return keys[:distinct], examples[:distinct], values[:entries].copy(), terms[:entries], rows


def keys_of(spans: Spans) -> Keys:
    """Of each span in turn."""
    return _keys(read_only(spans.characters), spans.starts, spans.ends)


@kernel
def _keys(characters: Characters, starts: Ints, ends: Ints) -> Keys:
    keys = np.empty(len(starts), np.uint64)
    for span in range(len(starts)):
        keys[span] = _key(characters, starts[span], ends[span])
    return keys


@kernel
def _key(characters: Characters, start: int, end: int) -> np.uint64:
    key = np.uint64(0x9E3779B97F4A7C15)
    for position in range(start, end):
        key = (key ^ np.uint64(characters[position])) * np.uint64(0xBF58476D1CE4E5B9)
        key ^= key >> np.uint64(29)
    return key


@kernel
def _utf8(characters: Characters, starts: Ints, ends: Ints) -> tuple[np.ndarray, np.ndarray]:
    size = 0
    for term in range(len(starts)):  # with np.sum, loading this kernel would import scipy.linalg
        size += ends[term] - starts[term]
    letters = np.empty(4 * size, np.uint8)
    edges = np.zeros(len(starts) + 1, np.int64)
    written = 0
    for term in range(len(starts)):
        for point in characters[starts[term] : ends[term]]:
            more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
            letters[written] = (0, 0xC0, 0xE0, 0xF0)[more] | point >> 6 * more
            for byte in range(1, more + 1):
                letters[written + byte] = 0x80 | (point >> 6 * (more - byte)) & 0x3F
            written += more + 1
        edges[term + 1] = written
    return letters[:written].copy(), edges

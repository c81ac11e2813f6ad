"""The numbering of terms. All sources share it, so a word spelt alike is one column.

The training sample's terms have columns of their own. Any other term hashes into the two billion that are
left, so that it matches exactly although nothing was learned about it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_core.arrays import Ints, Keys, Sparse
from cst_core.corpus import WORDS
from cst_core.kernel import kernel
from cst_core.ranking.records import TERMS, VOCABULARY_OF, Spellings
from cst_core.sparse import csr, entry_rows, lower_bound, read_only
from cst_core.workers import Workers
from cst_indexer.arrow import to_arrow
from cst_indexer.words.dictionary import Dictionary
from cst_indexer.words.folding import fold
from cst_indexer.words.spans import Spans
from cst_indexer.words.speller import SAME_WHEN_FOLDED, Speller, nearest
from cst_indexer.words.tally import Tally, keys_of
from cst_indexer.words.views import VIEWS, Texts

MOST_TERMS = 400_000
"""Per view. Past it, the terms in the fewest documents are hashed."""

_NO_KEYS = np.empty(0, np.uint64)


@dataclass(frozen=True)
class Vocabulary:
    keys: dict[str, Keys]  # per view, ascending: a term's position is its column
    words: pa.Array  # the spelling of each column of WORDS
    dictionary: Dictionary | None  # the collection's own words in Han characters
    speller: Speller

    @classmethod
    def learn(
        cls, sources: Sequence[Sequence[Texts]], views: Sequence[Sequence[str]], workers: Workers
    ) -> tuple["Vocabulary", list[dict[str, Sparse]]]:
        """The vocabulary of each source's batches, and each source's counts in its views."""
        # Taking the sources in turn lets one thread count while another is inside ICU, which keeps the GIL.
        jobs = sorted(
            (number, source) for source, batches in enumerate(sources) for number in range(len(batches))
        )

        def tally(job: tuple[int, int]) -> dict[str, Tally]:
            texts = sources[job[1]][job[0]].afresh()
            return {view: Tally.of(texts.view(view)) for view in views[job[1]]}

        tallies = workers.map(tally, jobs, "Counting words")
        own = [view for view in VIEWS if view not in VOCABULARY_OF]
        chosen = workers.map(
            lambda view: _commonest([each[view] for each in tallies], 1 if view == WORDS else 2), own
        )
        keys = {view: keys for view, (keys, _) in zip(own, chosen, strict=True)}
        words = pa.concat_arrays([each[WORDS].spellings() for each in tallies]).take(
            to_arrow(chosen[own.index(WORDS)][1])
        )
        vocabulary = cls(
            keys, words, sources[0][0].dictionary, Speller.of(dict(enumerate(words.to_pylist())))
        )

        def counts(source: int, view: str) -> Sparse:
            parts = (each.pop(view) for each, job in zip(tallies, jobs, strict=True) if job[1] == source)
            return sparse.vstack(
                [part.renumbered(vocabulary.columns(view, part), TERMS) for part in parts], "csr"
            )

        found = (workers.map(lambda view: counts(source, view), names) for source, names in enumerate(views))  # noqa: B023
        return vocabulary, [
            dict(zip(names, each, strict=True)) for names, each in zip(views, found, strict=True)
        ]

    def count(self, view: str, spans: Spans) -> Sparse:
        tally = Tally.of(spans)
        return tally.renumbered(self.columns(view, tally), TERMS)

    def columns(self, view: str, tally: Tally) -> Ints:
        """Of a batch's terms."""
        return self._columns(VOCABULARY_OF.get(view, view), tally.keys)

    def _columns(self, view: str, keys: Keys) -> Ints:
        return _columns(keys, read_only(self.keys.get(view, _NO_KEYS)))

    def count_words(self, spans: Spans) -> tuple[Sparse, dict[int, str]]:
        """And the word in each column that the training sample lacked."""
        tally = Tally.of(spans)
        columns = self.columns(WORDS, tally)
        late = np.flatnonzero(columns >= len(self.words))
        spelt = tally.spellings().take(to_arrow(late)).to_pylist()
        return tally.renumbered(columns, TERMS), dict(zip(columns[late].tolist(), spelt, strict=True))

    def spellings(self, spans: Spans, later: Sequence[Speller] = ()) -> Spellings:
        """For each text's words, the columns of the ways to spell them, also among `later` words."""
        tally = Tally.of(spans)
        typed = [tally.spelt(term) for term in range(len(tally.keys))]
        own = self.columns(WORDS, tally)
        plain = self._columns(WORDS, keys_of(Spans.whole(folded := [*map(fold, typed)])))
        near = nearest([self.speller, *later], folded, own < len(self.words))
        columns = np.column_stack([own, plain, near.rows])[tally.counts.indices]
        weights = np.hstack(
            [np.tile(np.array([1, SAME_WHEN_FOLDED], np.float32), (len(own), 1)), near.scores]
        )
        alike = csr(*_first_of_each(columns, weights[tally.counts.indices]), (len(columns), TERMS))
        return Spellings(entry_rows(tally.counts), own[tally.counts.indices], alike)

    def spell(self, columns: Ints | Sequence[int]) -> list[str]:
        """The sample's words in these columns of WORDS."""
        return [self.words[int(column)].as_py() for column in columns]


@kernel
def _columns(keys: Keys, known: Keys) -> Ints:
    columns, reserved = np.empty(len(keys), np.int32), len(known)
    for term, key in enumerate(keys):
        place = lower_bound(known, key, 0, len(known))
        found = place < len(known) and known[place] == key
        columns[term] = place if found else reserved + np.int64(key % np.uint64(TERMS - reserved))
    return columns


@kernel
def _first_of_each(columns: Ints, weights: np.ndarray) -> tuple[np.ndarray, Ints, Ints]:
    """The rows as a sparse matrix, without pads and repeated columns."""
    values, kept, starts = (
        np.empty(columns.size, np.float32),
        np.empty(columns.size, np.int32),
        np.zeros(len(columns) + 1, np.int32),
    )
    written = 0
    for row in range(len(columns)):
        for place, column in enumerate(columns[row]):
            new = column >= 0
            for earlier in kept[starts[row] : written]:
                new &= earlier != column
            values[written], kept[written] = weights[row, place], column
            written += new
        starts[row + 1] = written
    return values[:written], kept[:written], starts


def _commonest(tallies: list[Tally], least: int) -> tuple[Keys, Ints]:
    """The terms in at least `least` documents, or in more if `MOST_TERMS` demands, and their places."""
    found = np.concatenate([tally.keys for tally in tallies])
    frequencies = np.concatenate([np.bincount(t.counts.indices, minlength=len(t.keys)) for t in tallies])
    order = np.argsort(found)
    firsts = np.flatnonzero(np.diff(found[order], prepend=np.uint64(0)))
    documents = np.add.reduceat(frequencies[order], firsts) if len(firsts) else frequencies
    if len(documents) > MOST_TERMS:
        least = max(least, np.partition(documents, -MOST_TERMS - 1)[-MOST_TERMS - 1] + 1)
    kept = order[firsts[documents >= least]]
    return found[kept], kept

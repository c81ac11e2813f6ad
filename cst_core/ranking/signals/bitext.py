"""The parallel text that translations are learned from: linked documents, their titles, and their sentences.

Two sentences count as parallel if, by the translations that the documents teach, each explains the other
best. So documents need not be translations of each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS
from cst_core.ranking import records as views
from cst_core.ranking.records import Excerpts, Records, Sample
from cst_core.ranking.signals.term_vectors import PROMINENCE, known_terms, line_vectors, text_vectors
from cst_core.ranking.signals.translation import translations
from cst_core.retrieval.vectors import pair_scores, quantised
from cst_core.sparse import (
    expanded,
    pair_matrix,
    ranges,
    row_lengths,
    scale_rows,
    strongest,
    take_rows,
    values_at,
    with_values,
)
from cst_core.workers import blocks

_TITLES = {WORDS: views.TITLE, views.SUBWORDS: views.TITLE_SUBWORDS}

_MOST_PAIRS = 16_000
_SENTENCES_IN_ALL, _SENTENCES_EACH = 90_000, 28  # of a source, and of one document
_WORDS_TO_LEARN_FROM = 250
_SLOPE = 0.06  # at which a translation's say in aligning grows with t(f | e) / P(f), before it saturates


@dataclass(frozen=True)
class Bitext:
    origins: Ints  # [lines, 2]: the pair of documents that each comes from
    lines: tuple[dict[str, Sparse], ...]  # per side and view, [lines, terms]
    words: tuple[Sparse, ...]  # per side, the strongest of each line's words

    @classmethod
    def of(cls, sample: Sample, pairs: Ints) -> "Bitext":
        pairs = pairs[np.linspace(0, len(pairs), min(len(pairs), _MOST_PAIRS), endpoint=False, dtype=int)]
        jobs = [(side, view) for view in _TITLES for side in (0, 1)]

        def with_lines(origins: Ints, found: Sequence[Sparse]) -> "Bitext":
            lines = tuple(dict(zip(_TITLES, found[side::2], strict=True)) for side in (0, 1))
            return cls(origins, lines, tuple(strongest(each[WORDS], _WORDS_TO_LEARN_FROM) for each in lines))

        whole = sample.workers.map(lambda job: _documents(sample, *job, pairs[:, job[0]]), jobs)
        documents = with_lines(np.vstack([pairs, pairs]), whole)
        most = min(_SENTENCES_IN_ALL // max(len(pairs), 1), _SENTENCES_EACH)
        table, *sentences = sample.workers.map(
            lambda task: task(),
            [
                partial(documents.translations, 0, WORDS),
                *(partial(_sentences, sample, side, np.unique(pairs[:, side]), most) for side in (0, 1)),
            ],
        )
        aligned = _aligned(sample, pairs, sentences, table)

        def with_sentences(job: int) -> Sparse:
            side, view = jobs[job]
            counts = sentences[side].records.taken(aligned[:, side]).counts[view]
            rarity = sample.usage(view).rarity(side)
            return sparse.vstack([whole[job], known_terms(line_vectors(counts, rarity), len(rarity))], "csr")

        origins = np.column_stack([sentences[side].rows[aligned[:, side]] for side in (0, 1)])
        return with_lines(
            np.vstack([documents.origins, origins]), sample.workers.map(with_sentences, range(len(jobs)))
        )

    def among(self, pairs: Ints) -> "Bitext":
        """Only what comes from these pairs."""
        listed = pair_matrix(pairs, tuple(np.vstack([pairs, self.origins]).max(axis=0, initial=0) + 1))
        kept = np.flatnonzero(values_at(listed, self.origins[:, 0], self.origins[:, 1:]))
        lines = tuple({view: take_rows(each, kept) for view, each in side.items()} for side in self.lines)
        words = tuple(take_rows(each, kept) for each in self.words)
        return replace(self, origins=self.origins[kept], lines=lines, words=words)

    def translations(self, side: int, view: str, queries: Sequence[Records] = ()) -> Sparse:
        """[this side's terms + 1, the other's words]. Given queries, only their terms have any."""
        terms = self.lines[side][view]
        if queries:
            needed = np.zeros(terms.shape[1], np.float32)
            needed.put(np.concatenate([each.counts[view].indices for each in queries]), 1, mode="clip")
            terms = strongest(terms, len(needed), needed[terms.indices])
        return translations(terms, self.words[1 - side])


def _documents(sample: Sample, side: int, view: str, rows: Ints) -> Sparse:
    """Their texts, and then their titles."""
    rarity, held = sample.usage(view).rarity(side), sample.records[side].counts
    counts = {name: take_rows(held[name], rows) for name in (view, _TITLES[view], PROMINENCE[view][0])}
    parts = text_vectors(counts, view, rarity), line_vectors(counts[_TITLES[view]], rarity)
    return sparse.vstack([known_terms(part, len(rarity)) for part in parts], "csr")


def _sentences(sample: Sample, side: int, rows: Ints, most: int) -> Excerpts:
    found = sample.sentences[side](rows, most)
    found.records.counts[WORDS]  # counted now, beside the other side's
    return found


def _aligned(sample: Sample, pairs: Ints, sentences: Sequence[Excerpts], table: Sparse) -> Ints:
    """[parallel sentences, 2]."""
    ours, theirs = (each.records.counts[WORDS] for each in sentences)
    ours, theirs = (with_values(each, np.ones(each.nnz)) for each in (ours, theirs))
    usage = sample.usage(WORDS)
    itself = np.minimum(usage.rarity(0), usage.rarity(1))
    says = with_values(table, np.log1p(_SLOPE * table.data)) + sparse.diags_array(itself, format="csr")
    says = strongest(says, 8)
    targets = {WORDS: quantised(scale_rows(theirs, np.maximum(row_lengths(theirs), 1) ** -0.5))}
    begins, ends = (
        np.column_stack([np.searchsorted(each.rows, pairs[:, n], edge) for n, each in enumerate(sentences)])
        for edge in ("left", "right")
    )

    def align(part: slice) -> Ints:
        counts = ends[part] - begins[part]
        first, _ = ranges(begins[part, 0], counts[:, 0])
        pair = np.repeat(np.arange(len(counts)), counts[:, 0])
        second, _ = ranges(begins[part, 1][pair], counts[pair, 1])
        asking, words = np.repeat(np.arange(len(first)), counts[pair, 1]), take_rows(ours, first)
        queries = expanded(scale_rows(words, np.maximum(row_lengths(words), 1) ** -0.5), says)
        scores = pair_scores({WORDS: queries}, targets, asking, second)
        mutual = _is_best(asking, scores) & _is_best(second, scores)
        return np.column_stack([first[asking[mutual]], second[mutual]])

    return np.vstack([np.empty((0, 2), np.int32), *sample.workers.map(align, blocks(len(pairs), 512))])


def _is_best(groups: Ints, scores: Floats) -> np.ndarray:
    best = np.zeros(groups.max(initial=0) + 1, np.float32)
    np.maximum.at(best, groups, scores)
    return (scores > 0) & (scores == best[groups])

"""IBM model 1 in its Poisson form: a term f occurs in a document at the rate Σ_e t(f | e) · v(e, partner).

No sum over f has to be 1, so each term's row is fitted by itself, in arrays that stay in the cache.
"""

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.sparse import Parts, csr, largest, parts, row_sums

_ROUNDS = 6
_CONSIDERED, _KEPT = 48, 24  # translations of a term
_MOST_PAIRS = 300  # of those that hold a term, so many are read
_SMOOTHING = 0.3  # added to each word's total, so that a word in few pairs cannot explain everything
_LEAST_SHARE = 0.005  # of a term's occurrences, that a translation must explain


def translations(occurrences: Sparse, partners: Sparse) -> Sparse:
    """[terms, words]: t(f | e) / P(f), from the [pairs, terms] and [pairs, words] of linked documents."""
    terms = occurrences.T.tocsr()
    totals = np.bincount(partners.indices, partners.data, partners.shape[1]).astype(np.float32)
    rates = (row_sums(terms, terms.data) + 1) / (terms.shape[1] + 1)
    found = _fit(parts(terms), parts(partners), totals + np.float32(_SMOOTHING), rates)
    return csr(*found, (terms.shape[0], partners.shape[1]))


@kernel
def _fit(terms: Parts, partners: Parts, totals: Floats, rates: Floats) -> tuple[Floats, Ints, Ints]:
    firsts, pairs, times = terms
    room = _KEPT * np.count_nonzero(firsts[1:] - firsts[:-1] > 1)
    values, columns, starts = (
        np.empty(room, np.float32),
        np.empty(room, np.int32),
        np.zeros(len(firsts), np.int32),
    )
    sums, slots = np.zeros(len(totals), np.float32), np.zeros(len(totals), np.uint8)
    met, design = np.empty(len(totals) + 1, np.int32), np.empty((_MOST_PAIRS, _CONSIDERED + 1), np.float32)
    written = 0
    for term in range(len(rates)):
        if firsts[term + 1] - firsts[term] > 1:
            step = (firsts[term + 1] - firsts[term] - 1) // _MOST_PAIRS + 1
            rows = pairs[firsts[term] : firsts[term + 1] : step].copy()
            counts = times[firsts[term] : firsts[term + 1] : step] * np.float32(step)
            words = _likeliest(rows, counts, partners, totals, rates[term], sums, met)
            _tabulate(rows, words, partners, slots, design)
            shares = _expected_counts(design[: len(rows)], counts, totals[words], rates[term])
            floor = max(largest(shares, _KEPT + 1), _LEAST_SHARE * counts.sum())
            for slot, word in enumerate(words):
                if shares[slot] > floor:
                    values[written], columns[written] = shares[slot] / totals[word] / rates[term], word
                    written += 1
        starts[term + 1] = written
    return values[:written].copy(), columns[:written].copy(), starts


@kernel
def _likeliest(
    rows: Ints, counts: Floats, partners: Parts, totals: Floats, rate: float, sums: Floats, met: Ints
) -> Ints:
    """The words whose co-occurrence with a term most exceeds chance, by their log-likelihood ratio."""
    starts, words, values = partners
    found = 0
    for number, row in enumerate(rows):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            word = np.uint32(words[entry])
            met[found] = word
            found += sums[word] == 0
            sums[word] += counts[number] * values[entry]
    merits, kept = np.empty(found, np.float32), 0
    for word in met[:found]:
        lift = sums[word] / (rate * totals[word])
        if lift > 1.5:
            met[kept], merits[kept] = word, sums[word] * np.sqrt(np.sqrt(lift) - 1)
            kept += 1
        sums[word] = 0
    floor = largest(merits[:kept], _CONSIDERED + 1) if kept > _CONSIDERED else 0
    return met[:kept][merits[:kept] > floor]


@kernel
def _tabulate(rows: Ints, chosen: Ints, partners: Parts, slots: np.ndarray, design: Floats) -> None:
    """design[pair, 1 + slot] = the chosen word's value in that pair. Column 0 takes all other words."""
    starts, words, values = partners
    for slot, word in enumerate(chosen):
        slots[word] = slot + 1
    for number, row in enumerate(rows):
        design[number] = 0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            design[number, slots[np.uint32(words[entry])]] = values[entry]
    for word in chosen:
        slots[word] = 0


@kernel
def _expected_counts(design: Floats, counts: Floats, totals: Floats, rate: float) -> Floats:
    """EM: how many of a term's occurrences each word explains, beside a background rate."""
    size = len(totals)
    t, shares, background = np.full(size, rate, np.float32), np.zeros(size, np.float32), np.float32(rate / 2)
    for _ in range(_ROUNDS):
        shares[:] = 0
        unexplained = np.float32(0)
        for pair in range(len(design)):
            line, expected = design[pair, 1:], background
            for slot in range(size):
                expected += t[slot] * line[slot]
            ratio = counts[pair] / expected
            unexplained += ratio * background
            for slot in range(size):
                shares[slot] += ratio * t[slot] * line[slot]
        for slot in range(size):
            t[slot] = shares[slot] / totals[slot]
        background = np.float32(rate * max(unexplained / counts.sum(), 0.02))
    return shares

"""IBM model 1 in its Poisson form: a term f has, in a document, the value Σ_e t(f | e) · v(e, partner).

No sum over f has to be 1, so each term's row is fitted by itself, in arrays that stay in the cache.
"""

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.sparse import Parts, csr, largest, parts, row_lengths, row_sums

_ROUNDS = 4
_CONSIDERED, _KEPT = 47, 24  # translations of a term
_MOST_PAIRS = 200  # of those that hold a term, so many are read
_SMOOTHING = 1.0  # added to each word's total, so that a word in few pairs cannot explain everything
_LEAST_SHARE = 0.01  # of a term's occurrences, that a translation must explain


def translations(occurrences: Sparse, partners: Sparse) -> Sparse:
    """[terms, words]: t(f | e) / P(f), from the [pairs, terms] and [pairs, words] of linked documents."""
    terms = occurrences.T.tocsr()
    totals = np.bincount(partners.indices, partners.data, partners.shape[1]).astype(np.float32)
    rates = (row_sums(terms, terms.data) + np.float32(terms.data.sum() / max(terms.nnz, 1))) / max(
        terms.shape[1], 1
    )
    room = _KEPT * np.count_nonzero(row_lengths(terms) > 1)
    values, columns, starts = (
        np.empty(room, np.float32),
        np.empty(room, np.int32),
        np.zeros(len(rates) + 1, np.int32),
    )
    _fit(parts(terms), parts(partners), totals, rates, (starts, columns, values))
    return csr(values[: starts[-1]].copy(), columns[: starts[-1]].copy(), starts, (len(rates), len(totals)))


@kernel
def _fit(terms: Parts, partners: Parts, totals: Floats, rates: Floats, table: Parts) -> None:
    (firsts, pairs, times), (starts, columns, values) = terms, table
    sums, slots = np.zeros(len(totals), np.float32), np.zeros(len(totals), np.uint8)
    words, design = np.empty(len(totals) + 1, np.int32), np.empty((_MOST_PAIRS, _CONSIDERED + 1), np.float32)
    shares, exposure = np.empty(_CONSIDERED + 1, np.float32), np.empty(_CONSIDERED + 1, np.float32)
    written = 0
    for term in range(len(rates)):
        if firsts[term + 1] - firsts[term] > 1:
            step = (firsts[term + 1] - firsts[term] - 1) // _MOST_PAIRS + 1
            rows, counts = (
                pairs[firsts[term] : firsts[term + 1] : step],
                times[firsts[term] : firsts[term + 1] : step],
            )
            size = _likeliest(rows, counts, partners, totals, step, rates[term], sums, words)
            for slot in range(_CONSIDERED + 1):
                exposure[slot] = totals[words[slot - 1]] / step + _SMOOTHING if 0 < slot <= size else np.inf
            _tabulate(rows, words[:size], partners, slots, design)
            total = _expected_counts(design, counts, exposure, rates[term], shares)
            floor = np.maximum(_LEAST_SHARE * total, largest(shares, _KEPT + 1))
            for slot in range(1, size + 1):
                if shares[slot] > floor:
                    values[written], columns[written] = (
                        shares[slot] / exposure[slot] / rates[term],
                        words[slot - 1],
                    )
                    written += 1
        starts[term + 1] = written


@kernel
def _likeliest(
    rows: Ints,
    counts: Floats,
    partners: Parts,
    totals: Floats,
    step: int,
    rate: float,
    sums: Floats,
    met: Ints,
) -> int:
    """Put first in `met` the words whose co-occurrence with a term most exceeds chance, and say how many."""
    starts, words, values = partners
    found = kept = size = 0
    for number in range(len(rows)):
        count = counts[number]
        for entry in range(np.uint64(starts[rows[number]]), np.uint64(starts[rows[number] + 1])):
            word = np.uint32(words[entry])
            met[found] = word
            found += sums[word] == 0
            sums[word] += count * values[entry]
    merits = np.empty(found, np.float32)
    for word in met[:found]:
        lift = sums[word] / (rate * (totals[word] / step + _SMOOTHING))
        if lift > 1.2:
            met[kept], merits[kept] = word, sums[word] * np.log(np.float32(lift))
            kept += 1
        sums[word] = 0
    floor = largest(merits[:kept], _CONSIDERED + 1) if kept > _CONSIDERED else 0
    for place in range(kept):
        met[size] = met[place]
        size += merits[place] > floor
    return size


@kernel
def _tabulate(rows: Ints, chosen: Ints, partners: Parts, slots: np.ndarray, design: Floats) -> None:
    """design[pair, 1 + slot] = the chosen word's value in that pair. Column 0 takes all other words."""
    starts, words, values = partners
    for slot, word in enumerate(chosen):
        slots[word] = slot + 1
    for number in range(len(rows)):
        line = design[number]
        for slot in range(len(line)):
            line[slot] = 0
        for entry in range(np.uint64(starts[rows[number]]), np.uint64(starts[rows[number] + 1])):
            line[slots[np.uint32(words[entry])]] = values[entry]
    for word in chosen:
        slots[word] = 0


@kernel
def _expected_counts(design: Floats, counts: Floats, exposure: Floats, rate: float, shares: Floats) -> float:
    """EM: how much of a term's total, which it returns, each word explains beside a background rate."""
    t, background, total = np.empty(len(shares), np.float32), np.float32(rate / 2), np.float32(0)
    for slot in range(len(t)):
        t[slot] = 10 * rate * (exposure[slot] < np.inf)
    for _ in range(_ROUNDS):
        unexplained = total = np.float32(0)
        for slot in range(len(t)):
            shares[slot] = 0
        for pair in range(len(counts)):
            line, expected = design[pair], background
            for slot in range(len(t)):
                expected += t[slot] * line[slot]
            ratio = counts[pair] / expected
            unexplained, total = unexplained + ratio * background, total + counts[pair]
            for slot in range(len(t)):
                shares[slot] += ratio * t[slot] * line[slot]
        for slot in range(len(t)):
            t[slot] = shares[slot] / exposure[slot]
        background = np.float32(rate * np.maximum(unexplained / total, 0.02))
    return float(total)

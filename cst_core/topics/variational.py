"""CST as published: variational EM, the paper's Algorithm 2. The equations' numbers are the paper's.

Token n of document d has a distribution ϑ_dn over topics, and ε_dn over d and its matches. θ_d and λ_d have
Dirichlets τ_d and η_d, and Υ_d is the mean of d's ϑ. Each update is the ELBO's maximum in one of these, or
in φ or γ, so no round lowers it. `docs/topics.md` lists where that differs from the printed equation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array, eye_array

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.linalg import multiply
from cst_core.sparse import entry_rows, parts, with_values
from cst_core.topics.em import log_sum, row_shares
from cst_core.topics.estimate import PhiEstimator
from cst_core.topics.settings import Priors
from cst_core.workers import Workers, blocks

_MOST_BLOCKS = 4  # per source; each sums its own [words, K] counts
_ENTRIES_PER_BLOCK = 50_000
_SEED_NOISE = 100  # the shape of a gamma distribution with mean one

_inlined = njit(inline="always")  # a call for each token would cost more than its arithmetic


@dataclass(frozen=True)
class Posterior:
    """The variational and the model's parameters. ϑ follows from them, and is never stored."""

    tau: Floats  # [documents, K]
    eta: Sparse  # [documents, documents]
    epsilon: list[Sparse]  # per source, [entries of its counts, documents]; a round overwrites it
    upsilon: Floats  # [documents, K]
    phi: list[Floats]  # per source, [words, K]
    gamma: Floats  # [K]


class Expectations(NamedTuple):
    """What a token's updates read. An edge is an entry of η: a document, and one that it can draw on."""

    edge_starts: Ints  # [documents + 1]
    edge_ends: Ints  # [edges]
    log_lambda: Floats  # [edges]: E log λ_dc
    log_theta: Floats  # [documents, K]: E log θ_ck
    pulls: Floats  # [documents, K]: the link term's slope in each ϑ_dn


@dataclass(frozen=True)
class VariationalEm:
    """The data and priors. Documents are numbered through all sources."""

    counts: Sequence[Sparse]  # per source, [its documents, words]
    spans: Sequence[slice]  # per source: its documents' numbers
    priors: Priors
    lambda_prior: Sparse  # the paper's β, [documents, documents]: e1 on the diagonal, e2 for each match
    labels: Sparse  # the paper's L, [documents, documents], symmetric: 1 for a match, -1 for a non-match
    workers: Workers

    @property
    def zeta(self) -> float:
        """The weight of the regulariser ζ‖γ‖². It makes γ_k K times the labelled pairs' mean Υ_dk · Υ_d′k.

        With a tenth of this, one topic's γ can feed on the matches that it attracts until it has them all.
        """
        return max(1, self.labels.nnz / 2) / (2 * self.priors.topics)

    def start(self, random: np.random.Generator) -> Posterior:
        """Each topic starts from the words of a random document and its matches; all else is even.

        From noise alone, each source's topic k would settle on a subject of its own.
        """
        topics, lengths, shares = self.priors.topics, self._lengths(), row_shares(self.lambda_prior)
        matches = self.labels.maximum(0)
        order = np.lexsort([random.random(len(lengths)), matches.sum(axis=1) == 0])
        seeds = row_shares((matches + eye_array(len(lengths), format="csr"))[np.resize(order, topics)])
        word_counts, epsilon = [], []
        for counts, span in zip(self.counts, self.spans, strict=True):
            noise = random.gamma(_SEED_NOISE, 1 / _SEED_NOISE, (counts.shape[1], topics))
            average = counts.sum(axis=0)[:, None] / max(1, counts.shape[0])
            seeded = 2 * (seeds[:, span] @ counts).T.toarray() + average * noise
            word_counts.append(np.ascontiguousarray(seeded, np.float32))
            epsilon.append(shares[span][entry_rows(counts)])
        drawn = np.repeat((shares.data * lengths[entry_rows(shares)])[:, None] / topics, topics, axis=1)
        upsilon, gamma = np.full((len(lengths), topics), 1 / topics, np.float32), np.zeros(topics, np.float32)
        return Posterior(self._tau(drawn), self._eta(drawn), epsilon, upsilon, self._phi(word_counts), gamma)

    def rounds(self, posterior: Posterior) -> Iterator[tuple[float, Posterior]]:
        """Each round's ELBO per token, taken once ϑ is updated, and the parameters at the round's end."""
        tokens = max(1.0, float(self._lengths().sum()))
        while True:
            elbo, posterior = self._round(posterior)
            yield elbo / tokens, posterior

    def _round(self, old: Posterior) -> tuple[float, Posterior]:
        """A source's documents are independent given the others' Υ, so the sources take turns."""
        from scipy.special import digamma  # slow to import, and a search never needs it

        log_theta = digamma(old.tau) - digamma(old.tau.sum(axis=1, keepdims=True))
        log_lambda = digamma(old.eta.data) - digamma(old.eta.sum(axis=1))[entry_rows(old.eta)]
        lengths = np.maximum(self._lengths(), 1)[:, None]
        drawn = np.zeros((old.eta.nnz, self.priors.topics), np.float32)  # per edge, Σ_n ε_dnc · ϑ_dnk
        by_writer = _edge_sums(entry_rows(old.eta), len(old.tau))
        upsilon, word_counts, elbo = old.upsilon.copy(), [], self._log_priors(old, log_theta, log_lambda)
        for source, span in enumerate(self.spans):
            pulls = old.gamma * multiply(self.labels, upsilon, self.workers) / lengths
            expected = Expectations(old.eta.indptr, old.eta.indices, log_lambda, log_theta, pulls)
            bound, counts = self._e_step(source, old, expected, drawn)
            written = multiply(by_writer[span], drawn, self.workers)
            upsilon[span] = written / lengths[span]
            word_counts.append(counts)
            elbo += bound - float(np.sum(pulls[span] * written, dtype=np.float64))
        agreement = self._agreement(upsilon)
        elbo += float(old.gamma @ (agreement - self.zeta * old.gamma))
        phi, gamma = self._phi(word_counts), self._gamma(agreement)
        return elbo, Posterior(self._tau(drawn), self._eta(drawn), old.epsilon, upsilon, phi, gamma)

    def _e_step(
        self, source: int, old: Posterior, expected: Expectations, drawn: Floats
    ) -> tuple[float, Floats]:
        """Update one source's ϑ and ε. Returns its tokens' terms of the ELBO, and Σ ϑ for each word."""
        counts, epsilon, phi = self.counts[source], old.epsilon[source], old.phi[source]
        starts, words, values = parts(counts)

        def update(rows: slice) -> tuple[float, Floats]:
            sums, first = np.zeros_like(phi), self.spans[source].start + rows.start
            entries = starts[rows.start : rows.stop + 1], words, values
            return _update_tokens(
                first, entries, phi, expected, epsilon.indptr, epsilon.data, drawn, sums
            ), sums

        count = min(_MOST_BLOCKS, counts.nnz // _ENTRIES_PER_BLOCK + 1)
        done = self.workers.map(update, blocks(counts.shape[0], counts.shape[0] // count + 1))
        return sum(bound for bound, _ in done), sum((sums for _, sums in done), np.zeros_like(phi))

    def _eta(self, drawn: Floats) -> Sparse:
        """Equation 6: η_dc = β_dc + Σ_n ε_dnc."""
        return with_values(self.lambda_prior, self.lambda_prior.data + drawn.sum(axis=1))

    def _tau(self, drawn: Floats) -> Floats:
        """Equation 7: τ_ck = α + Σ_d Σ_n ε_dnc · ϑ_dnk."""
        by_lender = _edge_sums(self.lambda_prior.indices, self.lambda_prior.shape[0])
        return np.float32(self.priors.alpha) + multiply(by_lender, drawn, self.workers)

    def _phi(self, word_counts: list[Floats]) -> list[Floats]:
        """Equation 10: φ_tkv ∝ Σ_d Σ_n ϑ_dnk · [w_dn = v], smoothed."""
        return PhiEstimator(self.priors.beta).topics(word_counts, self.workers)

    def _gamma(self, agreement: np.ndarray) -> Floats:
        """Equation 11: γ = Σ l_dd′ · (Υ_d ∘ Υ_d′) / 2ζ."""
        return (agreement / (2 * self.zeta)).astype(np.float32)

    def _agreement(self, upsilon: Floats) -> np.ndarray:
        """Equation 5 over all labelled pairs is γ times this: Σ l_dd′ · (Υ_d ∘ Υ_d′)."""
        both_ways = upsilon * multiply(self.labels, upsilon, self.workers)
        return np.asarray(both_ways.sum(axis=0, dtype=np.float64)) / 2

    def _log_priors(self, old: Posterior, log_theta: Floats, log_lambda: Floats) -> float:
        """Equation 4's terms E log p − E log q of θ and λ, and φ's smoothing as a prior."""
        alphas = np.full(old.tau.size, self.priors.alpha, np.float32)
        starts = np.arange(len(old.tau)) * self.priors.topics
        return (
            sum(log_sum(np.float32(self.priors.beta), phi) for phi in old.phi)
            - _divergence(old.tau.ravel(), alphas, log_theta.ravel(), starts)
            - _divergence(old.eta.data, self.lambda_prior.data, log_lambda, old.eta.indptr[:-1])
        )

    def _lengths(self) -> Floats:
        return np.concatenate([part.sum(axis=1) for part in self.counts])


def _edge_sums(documents: Ints, count: int) -> Sparse:
    """[documents, edges]: adds up the edges of each document."""
    edges = np.arange(len(documents), dtype=np.int32)
    return csr_array((np.ones(len(edges), np.float32), (documents, edges)), (count, len(edges)))


def _divergence(fitted: Floats, prior: Floats, expected_logs: Floats, starts: Ints) -> float:
    """The summed KL divergences of Dirichlets that lie end to end."""
    from scipy.special import gammaln

    def log_beta(weights: np.ndarray) -> float:
        return float(gammaln(weights).sum() - gammaln(np.add.reduceat(weights, starts)).sum())

    q, p = fitted.astype(np.float64), prior.astype(np.float64)
    return log_beta(p) - log_beta(q) + float(np.sum((q - p) * expected_logs))


@kernel
def _update_tokens(
    first: int,
    entries: tuple[Ints, Ints, Floats],
    phi: Floats,
    expected: Expectations,
    epsilon_starts: Ints,
    epsilon: Floats,
    drawn: Floats,
    word_counts: Floats,
) -> float:
    """Equations 9 and 8 for the documents from `first` on. A word's tokens in a document share ϑ and ε."""
    starts, words, counts = entries
    weights, vartheta = np.empty((2, phi.shape[1]), np.float32)
    bound, shift = 0.0, np.float32(0)
    for row in range(len(starts) - 1):
        edges = slice(expected.edge_starts[first + row], expected.edge_starts[first + row + 1])
        log_theta, log_lambda = expected.log_theta[expected.edge_ends[edges]], expected.log_lambda[edges]
        pull, own_drawn, has_matches = expected.pulls[first + row], drawn[edges], len(log_lambda) > 1
        for entry in range(starts[row], starts[row + 1]):
            word, count = words[entry], counts[entry]
            choice = epsilon[epsilon_starts[entry] : epsilon_starts[entry + 1]]
            if has_matches or entry == starts[row]:  # otherwise ε is 1, and the weights stand
                shift = _topic_weights(choice, log_theta, pull, weights)
            term = shift + _update_vartheta(weights, phi[word], vartheta)
            if has_matches:
                term += _update_epsilon(log_lambda, log_theta, vartheta, choice)
            bound += count * term
            for k in range(len(vartheta)):
                word_counts[word, k] += count * vartheta[k]
            for c in range(len(choice)):
                share = count * choice[c]
                for k in range(len(vartheta)):
                    own_drawn[c, k] += share * vartheta[k]
    return bound


@_inlined
def _topic_weights(epsilon: Floats, log_theta: Floats, pull: Floats, weights: Floats) -> np.float32:
    """Equation 9's factor exp(Σ_c ε_c · E log θ_ck + γ_k · Σ_d′ l_dd′ · Υ_d′k / N_d)."""
    for k in range(len(weights)):
        weights[k] = pull[k]
    for c in range(len(epsilon)):
        share = epsilon[c]
        for k in range(len(weights)):
            weights[k] += share * log_theta[c, k]
    return _exponentiate(weights)


@_inlined
def _update_vartheta(weights: Floats, phi: Floats, vartheta: Floats) -> np.float32:
    """Equation 9: ϑ_k ∝ the topic's weight · φ_kv. Returns the log of the normaliser."""
    for k in range(len(vartheta)):
        vartheta[k] = weights[k] * phi[k]
    return np.log(_normalise(vartheta))


@_inlined
def _update_epsilon(log_lambda: Floats, log_theta: Floats, vartheta: Floats, epsilon: Floats) -> np.float32:
    """Equation 8: ε_c ∝ exp(E log λ_c + Σ_k ϑ_k · E log θ_ck). Returns the old ε's terms of the ELBO."""
    terms = np.float32(0)
    for c in range(len(epsilon)):
        terms += epsilon[c] * (log_lambda[c] - np.log(epsilon[c]))
        total = log_lambda[c]
        for k in range(len(vartheta)):
            total += vartheta[k] * log_theta[c, k]
        epsilon[c] = total
    _exponentiate(epsilon)
    _normalise(epsilon)
    return terms


@_inlined
def _normalise(values: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(values)):
        total += values[k]
    for k in range(len(values)):
        values[k] /= total
    return total


@_inlined
def _exponentiate(values: Floats) -> np.float32:
    """exp(value − the largest) in place, never below 2⁻⁶⁰. Returns the largest.

    A power of two times a Taylor series, as the compiler cannot vectorise calls of the C library's exp.
    """
    largest = values[0]
    for k in range(len(values)):
        largest = max(largest, values[k])
    for k in range(len(values)):
        power = max((values[k] - largest) * np.float32(1 / np.log(2)), np.float32(-60))
        whole = np.rint(power)
        x = (power - whole) * np.float32(np.log(2))
        series = np.float32(1 / 24) + x * (np.float32(1 / 120) + x * np.float32(1 / 720))
        series = np.float32(1) + x + x * x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * series))
        values[k] = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return largest

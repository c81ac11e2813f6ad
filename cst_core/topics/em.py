"""The default CST's EM, for the posterior mode. No round lowers the objective.

A word of document d picks a document c from λ_d, a topic from θ_c and a spelling from φ, so d is written
by the mix ψ_d = Σ_c λ_dc · θ_c. With the gains g_d of ψ_d, the expected number of d's words that came
from c with topic k is λ_dc · θ_ck · g_dk. Each update is a prior plus a sum of those.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cst_core.arrays import Floats, Sparse
from cst_core.linalg import multiply
from cst_core.sparse import entry_rows, with_values
from cst_core.topics.estimate import PhiEstimator
from cst_core.topics.fold_in import EStep
from cst_core.topics.link import LogisticLink, pair_products
from cst_core.topics.model import to_vectors
from cst_core.topics.pairs import LabelledPairs
from cst_core.workers import Workers, blocks

_LINK_STEPS = 4  # of L-BFGS in each round
_HALVINGS = 6
_ROWS_PER_BLOCK = 512


@dataclass(frozen=True)
class Parameters:
    theta: Floats  # [documents, K]
    vectors: Floats  # of θ, as the link term reads it
    lambdas: Sparse  # [documents, documents]: rows sum to one
    phi: list[Floats]  # per source, [words, K]
    link: LogisticLink


@dataclass(frozen=True)
class PosteriorMode:
    """The data and priors. Documents are numbered through all sources."""

    counts: Sequence[Sparse]  # per source, [its documents, words], times the document's weight
    spans: Sequence[slice]  # per source: its documents' numbers
    alphas: Floats  # [documents, 1]: α times the document's weight
    lambda_prior: Sparse  # [documents, documents]: e1 on the diagonal, e2 for each match
    estimator: PhiEstimator
    pairs: LabelledPairs
    centres: Sequence[Floats]  # per source
    workers: Workers

    def start(self, mixes: Floats, phi: list[Floats]) -> Parameters:
        """After one estimate of φ, which ties spellings and learns the words that are new."""
        mixes = np.where(mixes[:, :1] > 0, mixes, np.float32(1 / mixes.shape[1]))
        lambdas = row_shares(self.lambda_prior)
        theta = multiply(lambdas, mixes, self.workers)
        state = Parameters(theta, self.vectors(theta), lambdas, phi, LogisticLink.prior(mixes.shape[1]))
        return replace(state, phi=self.estimator.from_e_steps(self.expect(state), self.workers))

    def rounds(self, state: Parameters) -> Iterator[tuple[float, list[EStep]]]:
        """Each round's objective and E-step."""
        while True:
            e_steps = self.expect(state)
            yield self.objective(state, e_steps), e_steps
            state = self.maximise(state, e_steps)

    def expect(self, state: Parameters) -> list[EStep]:
        psi = multiply(state.lambdas, state.theta, self.workers)
        return [
            EStep.weigh(counts, phi, psi[span], self.workers)
            for counts, phi, span in zip(self.counts, state.phi, self.spans, strict=True)
        ]

    def maximise(self, state: Parameters, e_steps: list[EStep]) -> Parameters:
        gains = np.vstack([part.gains for part in e_steps])
        theta, vectors = self._theta(state, gains)
        link = state.link.refitted(self.pairs, vectors, _LINK_STEPS)
        phi = self.estimator.from_e_steps(e_steps, self.workers)
        return Parameters(theta, vectors, self._lambdas(state, gains), phi, link)

    def objective(self, state: Parameters, e_steps: list[EStep]) -> float:
        """The log posterior per token, up to a constant."""

        def source_term(source: int) -> float:
            counts = self.counts[source].data
            words = _sum(counts * np.log(counts / e_steps[source].ratios.data))
            return words + log_sum(np.float32(self.estimator.beta), state.phi[source])

        total = sum(self.workers.map(source_term, range(len(self.counts))))
        total += log_sum(self.lambda_prior.data, state.lambdas.data) + log_sum(self.alphas, state.theta)
        total += state.link.objective(self.pairs, state.vectors)
        return total / max(1, sum(_sum(part.data) for part in self.counts))

    def vectors(self, theta: Floats) -> Floats:
        return self._by_block(lambda rows, centre: to_vectors(theta[rows], centre), theta)

    def _lambdas(self, state: Parameters, gains: Floats) -> Sparse:
        """λ_dc ∝ e_dc + λ_dc · (θ_c · g_d)."""
        ends = np.stack([entry_rows(state.lambdas), state.lambdas.indices], axis=1, dtype=np.int32)
        drawn = state.lambdas.data * pair_products(ends, gains, state.theta, np.ones_like(state.link.gamma))
        return row_shares(with_values(state.lambdas, self.lambda_prior.data + drawn))

    def _theta(self, state: Parameters, gains: Floats) -> tuple[Floats, Floats]:
        """θ_ck ∝ α + θ_ck · Σ_d λ_dc · g_dk + the links' pull. Returns θ and its vectors.

        The pull is only a gradient, so the step is halved until it gains.
        """
        counts = multiply(state.lambdas.T.tocsr(), gains, self.workers)
        counts *= state.theta
        counts += self.alphas
        slopes = state.link.slopes(self.pairs, state.vectors, self.workers)

        def step(rows: slice, centre: Floats) -> Floats:
            pulled = np.maximum(
                counts[rows] + link_pull(state.theta[rows], centre, slopes[rows]), counts[rows] / 2
            )
            return pulled / pulled.sum(axis=1, keepdims=True)

        theta = self._by_block(step, counts)
        before = state.link.objective(self.pairs, state.vectors)
        for _ in range(_HALVINGS):
            vectors = self.vectors(theta)
            if log_sum(counts, theta / state.theta) + state.link.objective(self.pairs, vectors) >= before:
                return theta, vectors
            theta = (theta + state.theta) / 2
        return state.theta, state.vectors

    def _by_block(self, function: Callable[[slice, Floats], Floats], like: Floats) -> Floats:
        """Fill a [documents, K] array with `function(rows, their source's centre)`."""
        result = np.empty_like(like)

        def fill(task: tuple[slice, Floats]) -> None:
            result[task[0]] = function(*task)

        tasks = [
            (slice(span.start + rows.start, span.start + rows.stop), centre)
            for span, centre in zip(self.spans, self.centres, strict=True)
            for rows in blocks(span.stop - span.start, _ROWS_PER_BLOCK)
        ]
        self.workers.map(fill, tasks)
        return result


def link_pull(theta: Floats, centre: Floats, slopes: Floats) -> Floats:
    """Carry slopes from the vectors back to θ: θ_k · (∂/∂θ_k − θ · ∇), which moves counts between topics."""
    features, stretch = np.sqrt(theta) - centre, np.sqrt(theta) / 2
    squares = np.vecdot(features, features)[:, None] + np.float32(1e-12)
    pull = stretch * (slopes - features * (np.vecdot(features, slopes)[:, None] / squares)) / np.sqrt(squares)
    return pull - theta * pull.sum(axis=1, keepdims=True)


def row_shares(matrix: Sparse) -> Sparse:
    return with_values(matrix, matrix.data / matrix.sum(axis=1)[entry_rows(matrix)])


def _sum(values: Floats) -> float:
    return float(values.sum(dtype=np.float64))


def log_sum(weights: Floats | np.float32, values: Floats) -> float:
    """Σ weight · log value, in blocks that stay in the cache."""
    weights = np.broadcast_to(weights, values.shape)
    size = max(1, 2**16 * len(values) // max(1, values.size))
    return sum(float(np.sum(weights[rows] * np.log(values[rows]))) for rows in blocks(len(values), size))

"""Training the model of a pair of sources: cross-validation, repeated while self-training finds more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cst_core.arrays import Ints
from cst_core.corpus import Links, no_pairs
from cst_core.ranking.graph import Known, facing
from cst_core.ranking.model import Direction, Heldout, PairModel
from cst_core.ranking.records import Sample
from cst_core.ranking.signals.bitext import Bitext
from cst_core.ranking.signals.signal import Signal
from cst_core.retrieval.vectors import Vectors
from cst_core.sparse import pair_matrix
from cst_core.training import weights
from cst_core.training.folds import (
    Fold,
    FoldRun,
    encode_sample,
    folds_of,
    joined,
    pipeline_over,
    with_translations,
)
from cst_core.training.heldout import heldout
from cst_core.training.relation import Baseline, inferred_relation, require_shared_words, without_catch_alls
from cst_core.training.typed import fit_typed

_LABEL = "Learning the combined score"
_ROUNDS = 4
_GROWTH = 0.15  # fewer new pairs than this share of the old cannot change the signals
_ENOUGH_PAIRS = 10_000
_PAIRS_FOR_HALF_TRUST = 400
_MOST_RIVALS = 8000  # twice as many where links of their own make each matter to the others
_SURE = 0.8
_FEW_LINKS, _HARDLY_ANY, _BOLDNESS = 100, 0.96, 5
_FEW_WITH_MORE, _FEW_NON_MATCHES = 0.2, 0.1
_SIDES = (0, 1)

_Fit = Callable[[int, list[FoldRun], Direction], Direction]


@dataclass(frozen=True)
class Trained:
    model: PairModel
    vectors: tuple[Vectors, Vectors]  # of the sample, so that it need not be encoded again
    inferred: Ints  # [pairs, 2]: what the model taught itself
    heldout: tuple[Heldout, Heldout]
    representative: bool  # whether the linked documents are like the others


def train_pair(sample: Sample, links: Links, given: Links, relation: tuple[float, float] | None) -> Trained:
    """`links` may hold more than was `given`, such as pairs that share a partner in a third source."""
    if not len(links.matches) and not sample.records[0].embeddings:
        require_shared_words(sample)
    links = without_catch_alls(links)
    trainer, (first, *others) = _Trainer(sample, links, relation), folds_of(links, sample.seed)
    for done in range(_ROUNDS):
        sample.workers.report(_LABEL, done, _ROUNDS + 1)
        before, runs = len(trainer.pairs), trainer.first_fold(first)
        if not (1 + _GROWTH) * before < len(trainer.pairs) < _ENOUGH_PAIRS:
            break
    if others:
        tested = [run for run in runs if run.pipeline.side in first.sides]
        runs = trainer.fit([*tested, *(run for fold in others for run in trainer.run(fold, fold.sides))])
    trained = trainer.finish(runs, given)
    sample.workers.report(_LABEL, _ROUNDS + 1, _ROUNDS + 1)
    return trained


class _Trainer:
    """How far training has come."""

    def __init__(self, sample: Sample, links: Links, relation: tuple[float, float] | None) -> None:
        self.sample, self.links, self.relation = sample, links, relation
        self.known = [Known.of(side, links, sample.citations) for side in _SIDES]
        self.inferred, self.exclusive = no_pairs(), (0.0, 0.0)
        self.model: PairModel | None = None
        fixed = encode_sample(sample, None)
        naive = self._defaults([each.signal for each in fixed], taught=False)
        self.baselines = [
            Baseline(pipeline_over(sample, fixed, naive, side, self.known[side]), sample.workers)
            for side in _SIDES
        ]
        self._infer_relation([1, 1] if len(links.matches) else [])  # until a fold has tried the links

    @property
    def pairs(self) -> Ints:
        return np.vstack([self.links.matches, self.inferred])

    def first_fold(self, fold: Fold) -> list[FoldRun]:
        """It runs in both directions, which shows the pairs that are sure."""
        runs = self.run(fold, _SIDES)
        if not self.model:  # later, what it taught itself would only confirm it
            self._infer_relation([run.best_hits_right for run in runs] if runs[0].tested else [])
        runs = self.fit(runs)
        self.inferred = self._sure_pairs(*runs)
        return runs

    def run(self, fold: Fold, sides: Sequence[int]) -> list[FoldRun]:
        sample, pairs = self.sample, np.vstack([fold.links.matches, self.inferred])
        encoded = encode_sample(sample, pairs)
        enough = len(self.links.matches) >= _PAIRS_FOR_HALF_TRUST
        model = self.model if self.model and enough else self._defaults([each.signal for each in encoded])
        rivals = _MOST_RIVALS * (1 + self.known[0].has_graphs) * (max(self.exclusive) > 0.1)
        return [
            FoldRun.of(sample, fold, pairs, encoded, model, side, rivals, sample.workers) for side in sides
        ]

    def fit(self, runs: list[FoldRun]) -> list[FoldRun]:
        """Weights, and then probabilities. Returns the runs under the new model."""
        signals = runs[0].pipeline.model.signals
        self.model = defaults = self._defaults(signals)
        if not any(run.tested for run in runs):
            return runs
        naive = self._defaults(signals, taught=False)

        def pair_weights(side: int, own: list[FoldRun], direction: Direction) -> Direction:
            return weights.blended(
                weights.fit_pair_weights(own, direction), naive.directions[side], self.transfer[side]
            )

        def collection_weights(side: int, own: list[FoldRun], direction: Direction) -> Direction:
            fitted = weights.fit_collection_weights(own, direction, defaults.directions[side].collection)
            return replace(
                weights.blended(fitted, naive.directions[side], self.transfer[side]),
                weights=direction.weights,
            )

        def calibration(side: int, own: list[FoldRun], direction: Direction) -> Direction:
            return weights.calibrate(own, direction, self.exclusive[side], self.transfer[side])

        return self._refit(
            self._refit(self._refit(runs, pair_weights, rescore=True), collection_weights), calibration
        )

    def finish(self, runs: list[FoldRun], given: Links) -> Trained:
        """With weights for typed words, and the signals learned once more, from every pair."""
        sample, workers = self.sample, self.sample.workers
        bitext = Bitext.of(sample, self.pairs)
        model = self._fitted(
            runs, lambda side, own, direction: fit_typed(own, sample, bitext, direction, self.exclusive[side])
        )
        used = {
            name for each in model.directions for kind in each.weights.values() for name in kind if kind[name]
        }
        encoded = [
            each
            for each in encode_sample(sample, self.pairs)
            if each.signal.searched or used & {*each.signal.features}
        ]
        signals = with_translations(
            [each.signal for each in encoded], bitext, dict.fromkeys(_SIDES, ()), workers
        )

        def quality(side: int) -> Heldout:
            gold = pair_matrix(facing(side, given.matches), self.known[side].matches.shape)
            return heldout(sample, _of_side(runs, side), gold, self._caveat(side))

        first, second = workers.map(quality, _SIDES)
        vectors = joined(encoded, 0).vectors, joined(encoded, 1).vectors
        return Trained(
            replace(model, signals=signals), vectors, self.inferred, (first, second), min(self.transfer) > 0.5
        )

    def _infer_relation(self, found: Sequence[float]) -> None:
        self.exclusive = self.relation or inferred_relation(self.baselines, found)
        self.transfer = [
            1.0 if self.exclusive[1 - side] > 0.5 else self.baselines[side].transfer() for side in _SIDES
        ]

    def _caveat(self, side: int) -> str:
        if self.transfer[side] < 0.9:
            return "the links were not gathered from documents like the others"
        partners = self.known[1 - side].partners
        if self.exclusive[side] < 0.5 and np.sum(partners > 1) < _FEW_WITH_MORE * np.sum(partners > 0):
            return "the links seem to name only one of a document's partners"
        if len(self.links.non_matches) > _FEW_NON_MATCHES * len(self.links.matches):
            return "the labelled pairs seem picked from among likely hits, which leaves out the hard cases"
        return ""

    def _fitted(self, runs: list[FoldRun], fit: _Fit) -> PairModel:
        model = self.model
        assert model
        first, second = self.sample.workers.map(
            lambda side: fit(side, _of_side(runs, side), model.directions[side]), _SIDES
        )
        return replace(model, directions=(first, second))

    def _refit(self, runs: list[FoldRun], fit: _Fit, rescore: bool = False) -> list[FoldRun]:
        self.model = model = self._fitted(runs, fit)
        return self.sample.workers.map(lambda run: run.under(model, rescore), runs)

    def _defaults(self, signals: Sequence[Signal], taught: bool = True) -> PairModel:
        """Or those of sources without any link."""
        trust = taught * len(self.pairs) / (len(self.pairs) + _PAIRS_FOR_HALF_TRUST)

        def direction(side: int) -> Direction:
            collection = weights.collection_defaults(self.known[side], self.exclusive[1 - side], taught)
            return weights.default_direction(
                signals, trust, self.sample.brevity, collection, self.exclusive[side]
            )

        return PairModel(tuple(signals), (direction(0), direction(1)), self.exclusive)

    def _sure_pairs(self, forward: FoldRun, backward: FoldRun) -> Ints:
        """Mutual best hits that are probably right. Never a linked document: some of those are hidden."""
        ours, theirs = forward.pipeline.queries.beliefs, backward.pipeline.queries.beliefs
        first = np.flatnonzero(~self.known[0].linked & (ours.partners >= 0))
        second = ours.partners[first]
        mutual = (theirs.partners[second] == first) & ~self.known[1].linked[second]
        chances = [beliefs.chances for beliefs in (ours, theirs)]
        if (
            len(self.links.matches) < _FEW_LINKS
        ):  # probabilities are then a cautious guess, and must not stall the start
            chances = [
                each if beliefs.absent[0] > _HARDLY_ANY else each * _BOLDNESS / (1 + (_BOLDNESS - 1) * each)
                for each, beliefs in zip(chances, (ours, theirs), strict=True)
            ]
        sure = mutual & (chances[0][first] + chances[1][second] > 2 * _SURE) & (max(self.exclusive) > 0.5)
        return np.column_stack([first[sure], second[sure]]).astype(np.int32)


def _of_side(runs: list[FoldRun], side: int) -> list[FoldRun]:
    return [run for run in runs if run.pipeline.side == side]

"""What the held-out links say of each direction."""

import math
from dataclasses import dataclass

import numpy as np

from cst_core.metrics import Curve, Decisions, Reliability
from cst_core.ranking.model import Heldout
from cst_indexer.snapshot import Snapshot
from cst_query.report.charts import Axis, Chart

_PRECISIONS = (0.9, 0.95, 0.99)
_DECIMALS = range(2, 7)  # of a threshold; a hit's probability has six


@dataclass(frozen=True)
class OperatingPoint:
    """The lowest threshold that reaches a precision, and the hits that it keeps."""

    precision: float
    threshold: float | None  # None if none does
    kept: Decisions

    @classmethod
    def of(cls, curve: Curve, precision: float) -> "OperatingPoint":
        """The threshold is rounded down to the fewest decimals that keep the same hits."""
        exact = curve.threshold_for(precision)
        if exact is None:
            return cls(precision, None, curve.at(math.inf))
        kept = curve.at(exact)
        rounded = [math.floor(exact * 10**decimals) / 10**decimals for decimals in _DECIMALS]
        return cls(precision, next((each for each in rounded if curve.at(each) == kept), rounded[-1]), kept)

    @property
    def is_rough(self) -> bool:
        """Whether too few hits are kept for even one error to be expected among them."""
        return self.kept.called < round(1 / (1 - self.precision))


@dataclass(frozen=True)
class DirectionQuality:
    source: str
    target: str
    heldout: Heldout

    @property
    def operating_points(self) -> list[OperatingPoint]:
        return [OperatingPoint.of(self._curve, precision) for precision in _PRECISIONS]

    @property
    def reliability(self) -> Reliability:
        return Reliability.of(self.heldout.probabilities, self.heldout.right)

    @property
    def threshold_chart(self) -> Chart:
        """It ends where no hit is left, as precision then has no meaning."""
        curve = self._curve
        thresholds = np.minimum(np.linspace(0, 1, 101), curve.thresholds[0])
        decisions = [curve.at(threshold) for threshold in thresholds]
        return Chart.of(
            "Precision and recall by threshold",
            Axis("threshold on the probability", format="{:g}"),
            Axis("share"),
            thresholds,
            {
                "precision": [each.precision for each in decisions],
                "recall": [each.recall for each in decisions],
            },
        )

    @property
    def calibration_chart(self) -> Chart:
        reliability = self.reliability
        x, y = Axis("probability given"), Axis("found right")
        return Chart.of("Calibration", x, y, reliability.promised, {"observed": reliability.observed})

    @property
    def _curve(self) -> Curve:
        return Curve.of(self.heldout.probabilities, self.heldout.right, len(self.heldout))


def directions(snapshot: Snapshot) -> list[DirectionQuality]:
    names = [source.name for source in snapshot.sources]
    return [
        DirectionQuality(names[source_pair.sources[side]], names[source_pair.sources[1 - side]], heldout)
        for source_pair in snapshot.model.pairs
        for side, heldout in enumerate(source_pair.heldout)
    ]

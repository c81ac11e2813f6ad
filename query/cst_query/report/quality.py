"""What the held-out links say of each direction."""

from dataclasses import dataclass

import numpy as np

from cst_core.combined.training.heldout import Heldout
from cst_core.metrics import Curve, Decisions, Reliability
from cst_indexer.snapshot import Snapshot
from cst_query.report.charts import Axis, Chart

_THRESHOLDS = (0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Direction:
    source: str
    target: str
    heldout: Heldout

    @property
    def decisions(self) -> dict[float, Decisions]:
        return {threshold: self._curve.at(threshold) for threshold in _THRESHOLDS}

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


def directions(snapshot: Snapshot) -> list[Direction]:
    names = [source.name for source in snapshot.sources]
    return [
        Direction(names[span.sources[side]], names[span.sources[1 - side]], heldout)
        for span in snapshot.model.spans
        for side, heldout in enumerate(span.bridge.heldout)
    ]

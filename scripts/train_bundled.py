"""Rebuild the bundled model: python -m scripts.train_bundled DATA [OUT]

DATA holds `chbmit`, `siena`, `onsets` and `background`, laid out as docs/model-card.md describes.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from ictal.detection.detector import BUNDLED_PATH, Detector
from ictal.detection.tracking import EventRule, find_events
from ictal.events.event import Event, covered_seconds
from ictal.parallel import count_threads
from ictal.recipes.default import Default
from ictal.scoring.events import DAY_S, count_events
from ictal.training.feature_store import StoredFeatures
from ictal.training.fitting import assemble, cross_fit
from ictal.training.sampling import BACKGROUND
from ictal.training.tuning import HeldOut, calibrate
from scripts.training_material import BACKGROUND_SOURCES, store_material

# The sources differ in gain, and so will users' recordings.
RECIPE = Default(gamma=1, amplitude=False)

# Half of the clips' seconds are seizure, so neither their prevalence nor their F1 says what suits monitoring.
MONITORING_PREVALENCE = 0.003
_REAL = ("plain", "varied")
# Each kind of copy has a limit of its own. The overlaid ones stand in for the artefacts and sleep of a new
# source, and pooling would let the easy kinds hide them.
MAX_FALSE_ALARMS_PER_DAY = {_REAL: 12.0, ("disturbed",): 12.0, ("likeness",): 12.0, ("simulated",): 2.0}
MIN_SPECIFICITY = 0.92
EDGE_ODDS = 0.5


def fit_bundled(material: Sequence[StoredFeatures], n_threads: int) -> Detector:
    """Fit, then lower the threshold for as long as the inner folds keep within the limits above."""
    fit = cross_fit(material, seed=0, n_threads=n_threads)
    calibration = calibrate(
        [scores for part, scores in fit.held_out if part.source.name in _REAL], MONITORING_PREVALENCE
    )

    def detections(
        rule: EventRule, sources: Sequence[str], kinds: Sequence[str]
    ) -> Iterator[tuple[StoredFeatures, HeldOut, list[Event]]]:
        for part, scores in fit.held_out:
            if part.source.path.as_posix() in sources and part.source.name in kinds:
                yield part, scores, find_events(calibration.probabilities(scores.log_odds), rule)

    def false_alarms_per_day(rule: EventRule, kinds: Sequence[str]) -> float:
        counts = [
            count_events(part.events, found, part.duration_s)
            for part, _, found in detections(rule, (*BACKGROUND_SOURCES, "simulated"), kinds)
        ]
        return DAY_S * sum(one.false_alarms for one in counts) / sum(one.duration_s for one in counts)

    def specificity(rule: EventRule) -> float:
        """On the patients' own seizure-free seconds, which are mostly post-ictal."""
        alarms = [
            covered_seconds(found, part.n_seconds)[scores.roles == BACKGROUND]
            for part, scores, found in detections(rule, ("chbmit",), _REAL)
        ]
        return 1 - np.concatenate(alarms).mean()

    def is_too_low(threshold: float) -> bool:
        rule = EventRule(threshold=threshold, edge_odds=EDGE_ODDS)
        rates = (
            (false_alarms_per_day(rule, kinds), most) for kinds, most in MAX_FALSE_ALARMS_PER_DAY.items()
        )
        return specificity(rule) < MIN_SPECIFICITY or any(rate > most for rate, most in rates)

    thresholds = [float(f"{threshold:.2g}") for threshold in np.geomspace(0.5, 0.001, 100)]
    # At very low thresholds alarms merge and their count falls again, so stop at the first excess.
    chosen = min(takewhile(lambda threshold: not is_too_low(threshold), thresholds), default=thresholds[0])
    return assemble(material, fit, calibration, EventRule(threshold=chosen, edge_odds=EDGE_ODDS))


if __name__ == "__main__":
    out = Path(sys.argv[2]) if len(sys.argv) > 2 else BUNDLED_PATH
    with tempfile.TemporaryDirectory() as folder:
        material = store_material(Path(sys.argv[1]), RECIPE, Path(folder))
        detector = fit_bundled(material, count_threads(None))
    detector.save(out)
    print(f"{out}: {out.stat().st_size >> 10} kB, {detector}, {detector.calibration}")

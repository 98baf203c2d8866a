"""Rebuild the bundled model: python -m scripts.train_bundled DATA [OUT]

DATA holds `chbmit`, `siena`, `onsets` and `background`, laid out as docs/model-card.md describes.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ictal.detection.detector import BUNDLED_PATH, Detector
from ictal.detection.tracking import EventRule, find_events
from ictal.parallel import count_threads
from ictal.recipes.default import Default
from ictal.scoring.events import DAY_S, count_events
from ictal.training.described import Described
from ictal.training.fitting import assemble, cross_fit
from ictal.training.tuning import HeldOut, calibrate
from scripts.training_material import BACKGROUND_SOURCES, describe_material

# Half of the clips' seconds are seizure, so neither their prevalence nor their F1 says what suits monitoring.
MONITORING_PREVALENCE = 0.003
FALSE_ALARMS_PER_DAY = {BACKGROUND_SOURCES: 8.0, ("simulated",): 2.0}
EDGE_ODDS = 0.5


def fit_bundled(material: Sequence[Described], n_threads: int) -> Detector:
    """Fit, then lower the threshold while the inner folds' false alarms stay within their budgets."""
    fit = cross_fit(material, seed=0, n_threads=n_threads)
    real = [scores for part, scores in fit.held_out if str(part.source.path) != "simulated"]
    calibration = calibrate(real, MONITORING_PREVALENCE)

    def false_alarms_per_day(rule: EventRule, held_out: list[tuple[Described, HeldOut]]) -> float:
        n_alarms = 0
        for part, scores in held_out:
            found = find_events(calibration.probabilities(scores.evidence), rule)
            n_alarms += count_events(part.events, found, part.duration_s).false_alarms
        return n_alarms * DAY_S / sum(part.duration_s for part, _ in held_out)

    budgets = [
        (budget, [(part, scores) for part, scores in fit.held_out if part.source.path.as_posix() in sources])
        for sources, budget in FALSE_ALARMS_PER_DAY.items()
    ]
    thresholds = 1 / (1 + np.exp(-np.arange(4, -8, -0.1)))
    rules = [EventRule(threshold=float(f"{threshold:.2g}"), edge_odds=EDGE_ODDS) for threshold in thresholds]
    chosen = rules[0]
    for rule in rules[1:]:
        if any(held_out and false_alarms_per_day(rule, held_out) > budget for budget, held_out in budgets):
            break
        chosen = rule
    return assemble(material, fit, calibration, chosen)


if __name__ == "__main__":
    out = Path(sys.argv[2]) if len(sys.argv) > 2 else BUNDLED_PATH
    with tempfile.TemporaryDirectory() as folder:
        material = describe_material(Path(sys.argv[1]), Default(), Path(folder))
        detector = fit_bundled(material, count_threads(None))
    detector.save(out)
    print(f"{out}: {out.stat().st_size >> 10} kB, {detector}, {detector.calibration}")

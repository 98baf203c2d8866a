"""Rebuild the bundled model: python -m scripts.train_bundled DATA [OUT]

DATA holds `chbmit`, `siena`, `onsets` and `background`, laid out as docs/model-card.md describes.
The networks need the extra `bundled`.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from ictal.detection.detector import BUNDLED_PATH, Detector
from ictal.detection.extraction import FeatureExtractor
from ictal.detection.prediction import Calibration
from ictal.detection.tracking import EventRule, find_events
from ictal.events.event import Event, covered_seconds
from ictal.features.context import BACKGROUND_HISTORY_S
from ictal.models.gain import GainVeto
from ictal.models.network import Layers, Networks
from ictal.parallel import count_threads
from ictal.recipes.default import Default
from ictal.recordings.montage import named_montage
from ictal.scoring.events import DAY_S, count_events
from ictal.training.feature_store import StoredFeatures
from ictal.training.fitting import Fit, assemble, cross_fit, inner_folds
from ictal.training.sampling import BACKGROUND
from ictal.training.tuning import HOLD_AFTER_S, HeldOut, calibrate
from scripts.fit_network import fit_network
from scripts.training_material import BACKGROUND_SOURCES, RATE_HZ, kind_of, source_of, store_material

# The sources differ in gain, and so will users' recordings.
RECIPE = Default(gamma=1, amplitude=False, short_rows=True, top_channels=2, smoothing_s=8)
# More rows would grow more trees, which take longer to apply and carry over to new people no better.
MAX_ROWS = 120_000
# The trees put over nine tenths of ordinary EEG below the gate, and nearly no second of a seizure.
GATE = -1.0
NETWORK_CEILING = 1.0
NETWORK_SCALE = 0.75
# About what the networks say of EEG at the gate, so that passing it neither lifts nor lowers a score.
NETWORK_OFFSET = -1.0
# It only lowers scores, so the threshold is safely chosen without it.
GAIN_VETO = GainVeto(penalty=3.0, floor=1.0)

# Half of the clips' seconds are seizure, so neither their prevalence nor their F1 says what suits monitoring.
MONITORING_PREVALENCE = 0.003
_REAL = ("plain", "varied")
# Each kind of copy has a limit of its own. The overlaid ones stand in for the artefacts and sleep of a new
# source, and pooling would let the easy kinds hide them.
MAX_FALSE_ALARMS_PER_DAY = {_REAL: 12.0, ("disturbed",): 12.0, ("likeness",): 12.0, ("simulated",): 2.0}
MIN_SPECIFICITY = 0.92
RULE = EventRule(threshold=0.5, edge_odds=0.5, hold_after_s=HOLD_AFTER_S)


def fit_bundled(material: Sequence[StoredFeatures], n_threads: int) -> Detector:
    """Fit both stages, and set the calibration and the threshold by people whom they were not fitted on."""
    return finish(material, *fit_stages(material, n_threads))


def fit_stages(material: Sequence[StoredFeatures], n_threads: int) -> tuple[Fit, list[tuple[Layers, Layers]]]:
    """Return the trees, and a network for each inner fold, fitted without that fold's people."""
    parts, folds = inner_folds(material, RECIPE.tuning_folds)
    networks = [
        fit_network([part for part, fold in zip(parts, folds, strict=True) if fold != left_out], left_out)
        for left_out in range(RECIPE.tuning_folds)
    ]
    return cross_fit(material, seed=0, n_threads=n_threads, max_rows=MAX_ROWS), networks


def finish(
    material: Sequence[StoredFeatures], trees: Fit, networks: Sequence[tuple[Layers, Layers]]
) -> Detector:
    """Join the stages. Each network scores the fold that it has not seen, and the model averages them all."""
    fold_of = dict(zip(*inner_folds(material, RECIPE.tuning_folds), strict=True))
    alone = [as_stage([network]) for network in networks]
    held_out = [
        (part, add_stage(alone[fold_of[part]], part, scores))
        for part, scores in trees.held_out
        if any(kind_of(part) in kinds for kinds in MAX_FALSE_ALARMS_PER_DAY)
    ]
    calibration = calibrate(
        [scores for part, scores in held_out if kind_of(part) in _REAL], MONITORING_PREVALENCE
    )
    rule = replace(RULE, threshold=choose_threshold(held_out, calibration))
    return replace(assemble(material, trees, calibration, rule), added_stages=(as_stage(networks), GAIN_VETO))


def as_stage(networks: Sequence[tuple[Layers, Layers]]) -> Networks:
    weights, biases = zip(*networks, strict=True)
    return Networks(
        weights=weights,
        biases=biases,
        gate=GATE,
        ceiling=NETWORK_CEILING,
        scale=NETWORK_SCALE,
        offset=NETWORK_OFFSET,
    )


def add_stage(stage: Networks, part: StoredFeatures, scores: HeldOut) -> HeldOut:
    """Add a stage's log-odds to a clip's labelled seconds."""
    extractor = FeatureExtractor(
        RECIPE, RATE_HZ, named_montage(part.channels, part.channels), [RATE_HZ] * len(part.channels)
    )
    given = replace(
        part.stage_input(0, part.n_seconds, BACKGROUND_HISTORY_S, stage.context_s[1]),
        read_montage=partial(extractor.read_montage, part.source.recording),
    )
    so_far = np.where(scores.usable, scores.log_odds, np.nan)
    return replace(scores, log_odds=so_far + stage.log_odds(given, so_far))


def choose_threshold(held_out: Sequence[tuple[StoredFeatures, HeldOut]], calibration: Calibration) -> float:
    """Lower the threshold for as long as the held-out scores keep within the limits above."""

    def detections(
        rule: EventRule, sources: Sequence[str], kinds: Sequence[str]
    ) -> Iterator[tuple[StoredFeatures, HeldOut, list[Event]]]:
        for part, scores in held_out:
            if source_of(part) in sources and kind_of(part) in kinds:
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
        rule = replace(RULE, threshold=threshold)
        rates = (
            (false_alarms_per_day(rule, kinds), most) for kinds, most in MAX_FALSE_ALARMS_PER_DAY.items()
        )
        return specificity(rule) < MIN_SPECIFICITY or any(rate > most for rate, most in rates)

    thresholds = [float(f"{threshold:.2g}") for threshold in np.geomspace(0.5, 0.001, 100)]
    # At very low thresholds alarms merge and their count falls again, so stop at the first excess.
    return min(takewhile(lambda threshold: not is_too_low(threshold), thresholds), default=thresholds[0])


if __name__ == "__main__":
    out = Path(sys.argv[2]) if len(sys.argv) > 2 else BUNDLED_PATH
    with tempfile.TemporaryDirectory() as folder:
        material = store_material(Path(sys.argv[1]), RECIPE, Path(folder), count_threads(None))
        detector = fit_bundled(material, count_threads(None))
    detector.save(out)
    print(f"{out}: {out.stat().st_size >> 10} kB, {detector}, {detector.calibration}")

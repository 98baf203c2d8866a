"""What the bundled model is trained on: public clips, varied copies of them, and simulated nights.

The clips have traps. Seizures start at second 0, and each seizure-free source has its own montage, rate and
gain. So every clip is given a lead-in of the same person's other EEG, and copies are made in which montage,
gain, pace, pass band and background say nothing about the label.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import butter, sosfilt

import ictal
from ictal.datasets.continuity import Continued
from ictal.events.event import covered_seconds
from ictal.features.resampling import resample
from ictal.labels.record import Record
from ictal.labels.szcore import read_event_file
from ictal.parallel import map_threads
from ictal.recipes.recipe import Recipe
from ictal.recordings.montage import DOUBLE_BANANA, named_montage, scalp_montage
from ictal.simulation.waves import clock, plateau
from ictal.training.feature_store import StoredFeatures, store_features
from scripts.artefacts import artefacts
from scripts.discharges import brief_discharges, clonic_discharge, discharge, fast_discharge, slow_waves
from scripts.disturbances import disturbance
from scripts.faults import gain_changes, heartbeat, machine

SEIZURE_SOURCES = ("chbmit", "siena", "onsets")
BACKGROUND_SOURCES = ("background/guinea_bissau", "background/children")
TEMPORAL_PAIRS = ("F7-T7", "T7-P7", "P7-O1", "F8-T8", "T8-P8", "P8-O2")
RATE_HZ = 128
N_VARIED_COPIES = 3
N_DISTURBED_COPIES = 2
N_SIMULATED_PEOPLE = 40
SIMULATED_S = 1500
# The patients' own seizure-free EEG is the hardest, and would be swamped by 150 other people's.
OTHER_SOURCES_WEIGHT = 0.3
# Real seizures are to set the tone. And many of them raise every band, much as a change of gain does.
KIND_WEIGHTS = {"implanted": 0.25, "gain": 0.3}
_LEAD_IN_S = 300
_QUIET_S = 240


class Pattern(NamedTuple):
    """A kind of simulated seizure: its size beside the EEG's, and how much of that EEG it may suppress."""

    draw: Callable[[Sequence[str], int, int, np.random.Generator], np.ndarray]
    sizes: tuple[float, float]
    most_flattening: float


PATTERNS = (
    Pattern(discharge, (1.6, 4.5), 0),
    Pattern(discharge, (1.3, 3), 0.5),
    Pattern(fast_discharge, (0.7, 2.5), 0.7),
    Pattern(clonic_discharge, (2, 6), 0.6),
)


@dataclass(frozen=True)
class Clip:
    """Bipolar pairs at `RATE_HZ`. `kind` says how it was made; `original` is its file's fingerprint."""

    source: str
    person: str
    kind: str
    pairs: tuple[str, ...]
    signal_uv: np.ndarray
    events: tuple[ictal.Event, ...]
    original: str

    @property
    def n_seconds(self) -> int:
        return self.signal_uv.shape[1] // RATE_HZ

    def pick(self, pairs: tuple[str, ...]) -> np.ndarray:
        return self.signal_uv[[self.pairs.index(pair) for pair in pairs]]

    def overlaid(self, kind: str, added_uv: np.ndarray) -> Clip:
        return replace(self, kind=kind, signal_uv=(self.signal_uv + added_uv).astype(np.float32))

    def usual_deviation_uv(self) -> float:
        """Return the median deviation of 2 s windows, without their drift."""
        sos = butter(1, 1, "highpass", fs=RATE_HZ, output="sos")
        steady_uv = sosfilt(sos, self.signal_uv - self.signal_uv[:, :1])[
            :, : self.n_seconds // 2 * 2 * RATE_HZ
        ]
        return float(np.median(steady_uv.reshape(-1, 2 * RATE_HZ).std(axis=1)))


def read_clip(path: Path, source: str) -> Clip:
    recording = ictal.read(path)
    montage, rate_hz = scalp_montage(recording.labels), recording.channels[0].rate_hz

    def samples(index: int | None) -> np.ndarray | int:
        return (
            0
            if index is None
            else recording.read_samples([index], 0, round(recording.duration_s * rate_hz))[0]
        )

    signal_uv = resample([samples(pair.plus) - samples(pair.minus) for pair in montage], rate_hz, RATE_HZ)
    events = read_event_file(path.with_name(f"{path.stem}_events.tsv")).events
    pairs = tuple(pair.name for pair in montage)
    return Clip(source, path.parent.name, "plain", pairs, signal_uv, events, recording.fingerprint())


def with_lead_in(clip: Clip, others: list[Clip], n_seconds: int, rng: np.random.Generator) -> Clip:
    """Put up to `n_seconds` of the other clips' seizure-free EEG first, marked to be ignored."""
    pieces = [clip.signal_uv[:, :0]]
    for other in (others[index] for index in rng.permutation(len(others))):
        if (
            set(clip.pairs) <= set(other.pairs)
            and sum(piece.shape[1] for piece in pieces) < n_seconds * RATE_HZ
        ):
            quiet = np.flatnonzero(np.repeat(~covered_seconds(other.events, other.n_seconds), RATE_HZ))
            pieces.append(other.pick(clip.pairs)[:, quiet])
    lead_uv = np.concatenate(pieces, axis=1)[:, : n_seconds * RATE_HZ]
    if not (lead_s := lead_uv.shape[1] // RATE_HZ):
        return clip
    events = (
        ictal.Event(onset_s=0, duration_s=lead_s, kind="ignore"),
        *(replace(event, onset_s=event.onset_s + lead_s) for event in clip.events),
    )
    signal_uv = np.concatenate([lead_uv, clip.signal_uv], axis=1)
    return replace(clip, signal_uv=signal_uv, events=events)


def vary(clip: Clip, rng: np.random.Generator) -> Clip:
    """Return a copy with another montage, gain, pace and pass band."""
    draw, pairs = rng.random(), clip.pairs
    if draw < 0.25:
        pairs = tuple(pair for pair in pairs if pair in TEMPORAL_PAIRS) or pairs
    elif draw < 0.5:
        pairs = tuple(pair for pair in pairs if rng.random() < 0.6) or pairs
    elif draw < 0.7 and not any(event.kind == "seizure" for event in clip.events):
        # Only background is cut this far: a seizure might not show in so few channels.
        pairs = tuple(rng.choice(pairs, min(len(pairs), rng.integers(1, 3)), replace=False).tolist())
    pace = float(np.exp(rng.uniform(-0.2, 0.2)))
    signal_uv = resample(clip.pick(pairs), RATE_HZ * pace, RATE_HZ) * np.exp(rng.uniform(-1, 1))
    for kind, low_hz, high_hz, order in (("lowpass", 25, 45, 4), ("highpass", 0.5, 1.6, 1)):
        if rng.random() < 0.4:
            sos = butter(order, rng.uniform(low_hz, high_hz), kind, fs=RATE_HZ, output="sos")
            signal_uv = sosfilt(sos, signal_uv - signal_uv[:, :1])
    events = tuple(replace(e, onset_s=e.onset_s / pace, duration_s=e.duration_s / pace) for e in clip.events)
    kind = "varied" if clip.kind == "plain" else clip.kind
    return replace(
        clip,
        kind=kind,
        pairs=pairs,
        signal_uv=signal_uv.astype(np.float32),
        events=events,
    )


def implant(clip: Clip, pattern: Pattern, rng: np.random.Generator) -> Clip:
    """Return a copy with a simulated seizure. The rest, which other copies teach, is marked to be ignored."""
    duration_s = int(rng.integers(12, 45))
    onset_s = int(rng.integers(min(45, clip.n_seconds - duration_s - 1), clip.n_seconds - duration_s))
    size_uv = clip.usual_deviation_uv() * np.exp(rng.uniform(*np.log(pattern.sizes)))
    signal_uv, end_s = clip.signal_uv.copy(), onset_s + duration_s
    during_uv = signal_uv[:, onset_s * RATE_HZ : end_s * RATE_HZ]
    flattening = rng.uniform(0, pattern.most_flattening) * plateau(
        clock(duration_s, RATE_HZ), 0, duration_s, 1, 3
    )
    during_uv -= flattening * (during_uv - during_uv.mean(axis=1, keepdims=True))
    during_uv += size_uv * pattern.draw(clip.pairs, duration_s, RATE_HZ, rng)
    events = (
        ictal.Event(onset_s=0, duration_s=onset_s, kind="ignore"),
        ictal.Event(onset_s=onset_s, duration_s=duration_s),
        ictal.Event(onset_s=end_s, duration_s=clip.n_seconds - end_s, kind="ignore"),
    )
    return replace(clip, kind="implanted", signal_uv=signal_uv, events=events)


def with_faults(clip: Clip, rng: np.random.Generator) -> Iterator[Clip]:
    """Yield seizure-free EEG with changes of gain, with a heartbeat, and at times with a machine's trace."""
    shape, size_uv = (clip.pairs, clip.signal_uv.shape[1], RATE_HZ), clip.usual_deviation_uv()
    centred_uv = clip.signal_uv - np.median(clip.signal_uv, axis=1, keepdims=True)
    yield clip.overlaid("gain", centred_uv * (gain_changes(*shape, rng) - 1))
    yield clip.overlaid("heartbeat", size_uv * heartbeat(*shape, rng))
    if rng.random() < 0.3:
        yield clip.overlaid("machine", size_uv * machine(*shape, rng))


def real_clips(folder: Path, source: str) -> Iterator[Clip]:
    """Yield each of one person's clips as it is, varied, and where it is free of seizures, overlaid."""
    clips = [read_clip(path, source) for path in sorted(folder.glob("*.edf"))]
    rng = np.random.default_rng(zlib.crc32(f"{source}/{folder.name}".encode()))
    for clip in clips:
        if source in BACKGROUND_SOURCES:
            yield from background_copies(clip, rng)
            continue
        others = [other for other in clips if other is not clip]
        needs_lead_in = source != "onsets"
        yield with_lead_in(clip, others, _LEAD_IN_S * needs_lead_in, rng)
        for _ in range(N_VARIED_COPIES):
            lead_s = int(rng.choice([0, 60, 150, _LEAD_IN_S, _LEAD_IN_S])) * needs_lead_in
            yield vary(with_lead_in(clip, others, lead_s, rng), rng)
    if source in SEIZURE_SOURCES:
        # The patients get faults too, or a fault would be harmless only on the other sources' amplifiers.
        empty = replace(clips[0], signal_uv=clips[0].signal_uv[:, :0], events=())
        quiet = replace(with_lead_in(empty, clips, _QUIET_S, rng), events=())
        if quiet.n_seconds >= _QUIET_S // 2:
            yield from with_faults(quiet, rng)


def background_copies(clip: Clip, rng: np.random.Generator) -> Iterator[Clip]:
    yield clip
    yield vary(clip, rng)
    shape, size_uv = (clip.pairs, clip.signal_uv.shape[1], RATE_HZ), clip.usual_deviation_uv()
    for draw, size in ((disturbance, 1), (artefacts, size_uv)) * N_DISTURBED_COPIES:
        yield vary(clip.overlaid("disturbed", size * draw(*shape, rng)), rng)
    for draw in (brief_discharges, slow_waves):
        yield clip.overlaid("likeness", size_uv * draw(*shape, rng))
    for faulty in with_faults(clip, rng):
        yield vary(faulty, rng)
    for pattern in PATTERNS:
        yield implant(clip, pattern, rng)


def simulated_clip(seed: int) -> Clip:
    """Return a stretch of sleep and artefacts. It has a seizure too, lest looking simulated mean harmless."""
    rng = np.random.default_rng(seed)
    start_s = int(rng.choice([0, 0, 1800, 3600]))
    seizure = ictal.Event(
        onset_s=start_s + int(rng.integers(600, SIMULATED_S - 200)), duration_s=int(rng.integers(15, 60))
    )
    night = ictal.simulate(
        start_s + SIMULATED_S, seed=seed, rate_hz=RATE_HZ, labels=DOUBLE_BANANA, seizures=[seizure]
    )
    events = (replace(seizure, onset_s=seizure.onset_s - start_s),)
    clip = Clip("simulated", f"simulated-{seed}", "simulated", DOUBLE_BANANA, night.read(start_s), events, "")
    return vary(clip, rng) if seed % 2 else clip


def source_of(part: StoredFeatures) -> str:
    return part.source.path.as_posix()


def kind_of(part: StoredFeatures) -> str:
    return part.source.name


def lead_in_s(part: StoredFeatures) -> float:
    """Return where other EEG was spliced to the clip, or 0."""
    ends_s = (event.end_s for event in part.events if event.kind == "ignore")
    return max(ends_s, default=0) if source_of(part) in SEIZURE_SOURCES else 0


def clip_features(clip: Clip, recipe: Recipe, folder: Path) -> StoredFeatures:
    recording = ictal.Recording.from_array(clip.signal_uv, RATE_HZ, clip.pairs)
    labelled = Record(
        recording=recording, path=Path(clip.source), name=clip.kind, subject=clip.person, events=clip.events
    )
    montage = named_montage(clip.pairs, clip.pairs)
    stored = store_features(
        labelled, Continued(recording), montage, recipe=recipe, rate_hz=RATE_HZ, any_scalp=True, folder=folder
    )
    weight = 1.0 if clip.source in SEIZURE_SOURCES else OTHER_SOURCES_WEIGHT
    weight *= KIND_WEIGHTS.get(clip.kind, 1)
    return replace(stored, recording_hash=clip.original or stored.recording_hash, weight=weight)


def store_material(data: Path, recipe: Recipe, folder: Path, n_threads: int) -> list[StoredFeatures]:
    """Return every clip's features. Their signals stay in memory, about 4 GB, for the networks to read."""
    people = [
        (person, source)
        for source in SEIZURE_SOURCES + BACKGROUND_SOURCES
        for person in sorted((data / source).iterdir())
    ]
    real = map_threads(
        lambda person: [clip_features(clip, recipe, folder) for clip in real_clips(*person)],
        people,
        n_threads,
    )
    seeds = range(1000, 1000 + N_SIMULATED_PEOPLE)
    simulated = map_threads(
        lambda seed: clip_features(simulated_clip(seed), recipe, folder), seeds, n_threads
    )
    return [*(part for parts in real for part in parts), *simulated]

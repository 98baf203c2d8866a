"""Score a detector on what happens in long monitoring, made from real EEG.

    python -m benchmarks.yardsticks.monitoring_benchmark build BACKGROUND JOINED OUT [SEED]
    python -m benchmarks.yardsticks.monitoring_benchmark score OUT FOUND

JOINED holds the `chbmit` and `siena` that `clip_benchmark.py build` wrote. FOUND is what
`ictal detect OUT --out FOUND --scores` wrote. The EEG is real and repeated to length; the faults
laid over it are simulated. Spans that hold no EEG are labelled `ignore`, and should not be judged.
Needs numpy and edfio.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import edfio
import numpy as np

from benchmarks.yardsticks.clip_benchmark import HEADER, beside, rows, seconds, seizures

PEOPLE_PER_SOURCE = 4
STATUS_S = 1800


def load(path):
    signals = {s.label: s for s in edfio.read_edf(path).signals if s.label.strip("-. ")}
    rate = round(next(iter(signals.values())).sampling_frequency)
    return list(signals), np.array([s.data for s in signals.values()]), rate


def save(path, labels, rate, parts):
    """Write parts, each (signal, kind), end to end. A kind is `sz`, `ignore` or None."""
    edges = np.cumsum([0, *(signal.shape[1] // rate for signal, _ in parts)])
    signal = np.hstack([signal[:, : signal.shape[1] // rate * rate] for signal, _ in parts])
    path.parent.mkdir(parents=True, exist_ok=True)
    channels = [
        edfio.EdfSignal(x, rate, label=name, physical_dimension="uV")
        for name, x in zip(labels, signal, strict=False)
    ]
    edfio.Edf(channels).write(path)
    marked = [(a, b - a, kind) for a, b, (_, kind) in zip(edges, edges[1:], parts, strict=False) if kind]
    lines = (
        f"{a}\t{d}\t{kind}\tn/a\tn/a\tn/a\t{edges[-1]}\n" for a, d, kind in marked or [(0, edges[-1], "bckg")]
    )
    beside(path, "_events.tsv").write_text(HEADER + "".join(lines))


def shuffled(signal, rate, duration_s, piece_s, rng):
    """Return random pieces of a signal, faded into each other, so that nothing repeats exactly."""
    n, fade = min(piece_s * rate, signal.shape[1]), rate // 2
    taper = np.sin(np.pi / 2 * np.minimum(1, np.minimum(np.arange(n), np.arange(n)[::-1]) / fade))
    out = np.zeros((len(signal), duration_s * rate + 2 * n))
    for at in range(0, duration_s * rate + n, n - fade):
        piece = signal[:, (start := rng.integers(signal.shape[1] - n + 1)) : start + n]
        out[:, at : at + n] += (piece - piece.mean(axis=1, keepdims=True)) * taper
    return out[:, fade : fade + duration_s * rate]


def no_eeg(kind, n_channels, rate, duration_s, rng):
    t = np.arange(duration_s * rate) / rate
    gains, noise = (
        rng.uniform(0.3, 1.5, (n_channels, 1)),
        rng.normal(0, rng.uniform(1, 2), (n_channels, len(t))),
    )
    frequency_hz, size_uv = {
        "unplugged": (rng.choice([50, 60]), 200),
        "silent": (0, 0),
        "calibration": (rng.uniform(2, 10), 50),
        "impedance": (rng.uniform(10, 30), 300),
    }[kind]
    return noise + size_uv * gains * np.sin(2 * np.pi * frequency_hz * t), "ignore"


def heartbeat(n_channels, rate, duration_s, rng):
    beats = np.zeros(duration_s * rate)
    times = np.cumsum(rng.normal(rng.uniform(0.6, 1), 0.03, 2 * duration_s))
    beats[(times[times < duration_s] * rate).astype(int)] = 1
    t = np.arange(-rate // 4, rate // 2) / rate
    shape = (
        np.exp(-((t / 0.012) ** 2))
        - 0.3 * np.exp(-(((t - 0.03) / 0.012) ** 2))
        + 0.15 * np.exp(-(((t - 0.2) / 0.04) ** 2))
    )
    return rng.uniform(-100, 100, (n_channels, 1)) * np.convolve(beats, shape, "same")


def without_seizure(signal, rate, rng):
    def eeg(duration_s, gain=1):
        return gain * shuffled(signal, rate, duration_s, 40, rng), None

    def fault(kind, duration_s):
        return no_eeg(kind, len(signal), rate, duration_s, rng)

    return {
        "control": [eeg(1200)],
        "unplugged": [eeg(500), fault("unplugged", 300), eeg(400)],
        "silent": [eeg(500), fault("silent", 180), eeg(400)],
        "calibration": [fault("calibration", 60), eeg(500)],
        "impedance": [eeg(500), fault("impedance", 30), eeg(200)],
        "gain": [eeg(500), eeg(400, rng.uniform(2, 5))],
        "heartbeat": [eeg(500), (eeg(400)[0] + heartbeat(len(signal), rate, 400, rng), None)],
    }


def with_seizure(signal, rate, onset, end, rng):
    def eeg(duration_s):
        return shuffled(signal[:, : onset * rate], rate, duration_s, 40, rng), None

    seizure = signal[:, onset * rate : end * rate]
    established = seizure[:, 15 * rate : 40 * rate]
    return {
        "plain": [eeg(560), (seizure, "sz"), eeg(120)],
        "reconnected": [
            eeg(500),
            no_eeg("unplugged", len(signal), rate, 300, rng),
            eeg(60),
            (seizure, "sz"),
            eeg(120),
        ],
        "opening": [(seizure[:, 10 * rate :], "sz"), eeg(300)],
        "status": [eeg(500), (shuffled(established, rate, STATUS_S, 12, rng), "sz"), eeg(400)],
    }


def build(background, joined, out, seed):
    rng = np.random.default_rng(seed)
    for source in sorted(background.iterdir()):
        for path in sorted(source.glob("*/*.edf"))[:PEOPLE_PER_SOURCE]:
            labels, signal, rate = load(path)
            for name, parts in without_seizure(signal, rate, rng).items():
                save(out / name / f"{name}-{path.stem}" / "eeg.edf", labels, rate, parts)
    for person in sorted(joined.glob("*/*")):
        spans = [
            (b - a, a, path)
            for path in person.glob("*.edf")
            for a, b in seizures(beside(path, "_events.tsv"))
        ]
        if usable := [span for span in spans if span[0] >= 45 and span[1] >= 60]:
            duration_s, onset, path = min(usable)
            labels, signal, rate = load(path)
            for name, parts in with_seizure(signal, rate, int(onset), int(onset + duration_s), rng).items():
                save(out / name / f"{name}-{person.name}" / "eeg.edf", labels, rate, parts)


def score(built, found):
    """Per condition: files, those with a false event, and the shares of no-EEG and EEG time left unjudged.

    `kept` counts the long seizures that, seen in their first two minutes (`seen`), are one event
    that covers 90 % of them and ends within a minute of their end.
    """
    totals = defaultdict(lambda: defaultdict(float))
    for path in sorted(built.glob("*/*/*.edf")):
        marked, answer = beside(path, "_events.tsv"), found / path.relative_to(built)
        n, truth = int(float(rows(marked)[0]["recordingDuration"])), seizures(marked)
        events = seizures(beside(answer, "_events.tsv"))
        unjudged = np.array([row["probability"] == "n/a" for row in rows(beside(answer, "_scores.tsv"))])[:n]
        empty, covered = seconds(seizures(marked, "ignore"), n), seconds(events, n)
        total = totals[path.parts[-3]]
        total["files"] += 1
        total["false"] += any(not any(a < end and b > onset for onset, end in truth) for a, b in events)
        total["eeg_unjudged"] += unjudged[~empty].mean()
        if empty.any():
            total["no_eeg_unjudged"] += unjudged[empty].mean()
        for onset, end in np.array(truth, int).reshape(-1, 2):
            if end - onset < STATUS_S:
                total["found"] += (
                    covered[onset + 2 : end].sum() >= 3 and not covered[: max(0, onset - 30)][-30:].any()
                )
                continue
            inside = [b for a, b in events if a < end and b > onset]
            total["seen"] += (seen := covered[onset : onset + 120].mean() >= 0.8)
            total["kept"] += (
                seen and len(inside) == 1 and covered[onset:end].mean() >= 0.9 and inside[0] <= end + 60
            )
    return {
        name: {
            key: round(float(v / total["files"]), 3) if "unjudged" in key else int(v)
            for key, v in total.items()
        }
        for name, total in totals.items()
    }


if __name__ == "__main__":
    if sys.argv[1] == "build":
        build(*map(Path, sys.argv[2:5]), int(sys.argv[5]) if sys.argv[5:] else 0)
    else:
        for condition, figures in score(*map(Path, sys.argv[2:4])).items():
            print(condition, json.dumps(figures))

"""The Python entry points, called in this process once their imports and kernels are loaded."""

import gc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from timeit import timeit

import edfio
import joblib
import mne
import numpy as np
import pyedflib
from xgboost import XGBClassifier

import ictal
from benchmarks import inputs
from benchmarks.learning import CLIPS_PEER
from benchmarks.peers import clips, detector, scoring
from benchmarks.processes import SCRIPT
from benchmarks.rows import Row
from benchmarks.timing import least_s
from ictal.recordings.writing import write_edf
from ictal.reports.segments import write_segment_report

Job = Callable[[], object]

_SLOW_S = 3


def beside(job: str, ours: Job, peers: dict[str, Job]) -> Row:
    """Time a call beside the fastest of its peers."""
    peer_s, peer = min((_warm_s(call), name) for name, call in peers.items())
    return Row(job, _warm_s(ours), None, peer + f", the fastest of {len(peers)}" * (len(peers) > 1), peer_s)


def _warm_s(job: Job) -> float:
    # A first call may import or compile, which matters unless the job itself takes seconds.
    first_s = timeit(job, number=1, setup=gc.enable)
    return first_s if first_s > _SLOW_S else min(first_s, least_s(job))


def python_reading(yardstick, scratch: Path) -> Iterator[Row]:
    for title, path in (("1 min", inputs.minute()), ("1 h", inputs.hour())):
        yield from _reading(title, path)
        yield from _arrays(title, ictal.read(path), yardstick, scratch / "written.edf")
    day = inputs.day(yardstick)
    yield beside("`ictal.read`, 24 h", partial(ictal.read, day), _openers(day))
    yield _samples("`Recording.read`, 10 s of 24 h", day, 40_000, 40_010)


def _openers(path: Path) -> dict[str, Job]:
    return {
        "MNE": partial(mne.io.read_raw_edf, path),
        "edfio": partial(edfio.read_edf, path, lazy_load_data=True),
        "pyEDFlib": lambda: pyedflib.EdfReader(str(path), pyedflib.DO_NOT_READ_ANNOTATIONS).close(),
    }


def _reading(title: str, path: Path) -> Iterator[Row]:
    def pyedflib_notes():
        with pyedflib.EdfReader(str(path)) as file:
            return file.readAnnotations()

    yield beside(f"`ictal.read`, {title}", partial(ictal.read, path), _openers(path))
    yield _samples(f"`Recording.read`, all of {title}", path, 0, round(ictal.read(path).duration_s))
    peers = {"edfio": lambda: edfio.read_edf(path).annotations, "pyEDFlib": pyedflib_notes}
    yield beside(f"`ictal.read` and `annotations`, {title}", lambda: ictal.read(path).annotations(), peers)


def _samples(job: str, path: Path, start_s: int, stop_s: int) -> Row:
    raw, signals = mne.io.read_raw_edf(path), edfio.read_edf(path, lazy_load_data=True).signals
    with pyedflib.EdfReader(str(path)) as file:
        first, n_samples = 256 * start_s, 256 * (stop_s - start_s)
        peers = {
            "MNE": partial(raw.get_data, start=first, stop=first + n_samples),
            "edfio": lambda: [signal.get_data_slice(start_s, stop_s) for signal in signals],
            "pyEDFlib": lambda: [file.readSignal(at, first, n_samples) for at in range(len(signals))],
        }
        return beside(job, partial(ictal.read(path).read, start_s, stop_s), peers)


def _arrays(title: str, recording: ictal.Recording, yardstick, out: Path) -> Iterator[Row]:
    signal_uv, labels, duration_s = recording.read().astype(float), recording.labels, recording.duration_s
    wrap = partial(ictal.Recording.from_array, signal_uv, 256, labels)
    wrap_in_mne = partial(_as_raw, signal_uv / 1e6, labels)
    raw = wrap_in_mne()

    def edfio_writes():
        rows = zip(signal_uv, labels, strict=True)
        edfio.Edf([edfio.EdfSignal(row, 256, label=label) for row, label in rows]).write(out)

    headers = pyedflib.highlevel.make_signal_headers(labels, physical_min=-9999, physical_max=9999)
    writers = {
        "edfio": edfio_writes,
        "pyEDFlib": partial(pyedflib.highlevel.write_edf, str(out), signal_uv, headers),
    }
    yield beside(f"`Recording.from_array`, {title}", wrap, {"`mne.io.RawArray`": wrap_in_mne})
    yield beside(
        f"`Recording.from_mne` and `read`, {title}",
        lambda: ictal.Recording.from_mne(raw).read(),
        {"`Raw.get_data`, with no conversion to float32 or checks": partial(raw.get_data, units="uV")},
    )
    yield beside(f"`write_edf`, {title}", partial(write_edf, wrap(), out), writers)
    yield beside(
        f"`ictal.simulate` and `read`, {title}",
        lambda: ictal.simulate(duration_s, seizures=int(duration_s // 900)).read(),
        {
            "SciPy filters noise, with no rhythms or seizures": partial(
                yardstick.noise_uv, 19, round(duration_s)
            )
        },
    )


def _as_raw(signal_v, labels):
    return mne.io.RawArray(signal_v, mne.create_info(list(labels), 256, "eeg"))


def python_detecting(_, scratch: Path) -> Iterator[Row]:
    model = joblib.load(inputs.peer_model())
    for title, path in (("1 min", inputs.minute()), ("1 h", inputs.hour())):
        yield from _detecting(title, path, model)
    ours, theirs, trees = (
        scratch / "model.ictal",
        scratch / "model.ubj",
        "XGBoost, with 100 smaller trees and no checks",
    )
    bundled = ictal.Detector.bundled()
    yield beside(
        "`Detector.save`", partial(bundled.save, ours), {trees: partial(model[0].save_model, theirs)}
    )
    peer = {trees: lambda: XGBClassifier().load_model(theirs)}
    yield beside("`Detector.load`", partial(ictal.Detector.load, ours), peer)
    found = ictal.detect(inputs.hour())
    columns = zip(*((event.onset_s, event.duration_s, "Seizure") for event in found.events), strict=True)
    yield beside(
        "`Detection.to_mne`", found.to_mne, {"`mne.Annotations`": partial(mne.Annotations, *columns)}
    )
    for title, duration_s, n_events in (("1 h", 3600, 4), ("30 days", 30 * 86_400, 300)):
        sides = [inputs.spread_events(n, duration_s) for n in (n_events // 2, n_events)]
        spans = [[(event.onset_s, event.end_s) for event in side] for side in sides]
        peer = {"timescoring": partial(scoring.compare, *spans, duration_s)}
        ours = partial(ictal.score, *sides, duration_s=duration_s)
        yield beside(f"`ictal.score`, {n_events} events in {title}", ours, peer)


def _detecting(title: str, path: Path, model) -> Iterator[Row]:
    raw = mne.io.read_raw_edf(path, preload=True)
    array = ictal.Recording.from_array(raw.get_data(units="uV"), 256, raw.ch_names)
    peer = {SCRIPT: lambda: detector.detect(detector.load(path), model)}
    yield beside(f"`ictal.detect` on a path, {title}", partial(ictal.detect, path), peer)
    peer_s = _warm_s(lambda: detector.detect(raw.copy().filter(0.5, 40), model))
    for kind, source in (("an array", array), ("an MNE `Raw`", raw)):
        ours_s = _warm_s(partial(ictal.detect, source))
        yield Row(f"`ictal.detect` on {kind}, {title}", ours_s, None, "The same, without loading", peer_s)


def python_learning(_, scratch: Path) -> Iterator[Row]:
    """The commands call the same code, and time it on larger studies."""
    hour = inputs.hour()
    peer = {SCRIPT: partial(detector.train, hour.parent, scratch / "model")}
    yield beside("`ictal.train`, 1 h", partial(ictal.train, hour.parent), peer)
    ours = partial(ictal.evaluate, hour.parent, split="time", folds=1)
    yield beside("`ictal.evaluate` by time, 1 h", ours, {SCRIPT: partial(detector.evaluate_by_time, hour)})


def python_segments(_, scratch: Path) -> Iterator[Row]:
    bonn, rate_hz = inputs.real_data("bonn"), inputs.BONN_RATE_HZ
    load = partial(ictal.load_segments, bonn, rate_hz=rate_hz)
    peer = {"`numpy.loadtxt`, with no checks of encoding or values": partial(clips.load, bonn)}
    yield beside("`ictal.load_segments`, Bonn", load, peer)
    segments, (signals, classes) = load(), clips.load(bonn)

    def peer_trains():
        return clips.fit(clips.extract_features(signals), classes)

    def peer_predicts(n_clips):
        return clips.probabilities(theirs, clips.extract_features(signals[:n_clips]))

    yield beside(
        "`ictal.train_segments`, Bonn", partial(ictal.train_segments, segments), {CLIPS_PEER: peer_trains}
    )
    ours, theirs = ictal.train_segments(segments), peer_trains()
    for title, n_clips in (("one clip", 1), ("Bonn", len(signals))):
        predict = partial(ours.predict, segments.clips[:n_clips], rate_hz)
        yield beside(
            f"`SegmentClassifier.predict`, {title}", predict, {"The same": partial(peer_predicts, n_clips)}
        )
    path, pickled, peer = (
        scratch / "model.ictal",
        scratch / "model.joblib",
        "joblib, with a smaller model and no checks",
    )
    yield beside(
        "`SegmentClassifier.save`", partial(ours.save, path), {peer: partial(joblib.dump, theirs, pickled)}
    )
    load = partial(ictal.SegmentClassifier.load, path)
    yield beside("`SegmentClassifier.load`", load, {peer: partial(joblib.load, pickled)})
    evaluate = partial(ictal.evaluate_segments, segments)
    yield beside(
        "`ictal.evaluate_segments`, Bonn",
        evaluate,
        {CLIPS_PEER: partial(clips.cross_validate, signals, classes)},
    )
    peer = {
        "Matplotlib draws a confusion matrix, with no page": partial(clips.draw, np.eye(5), scratch / "chart")
    }
    yield beside("`write_segment_report`", partial(write_segment_report, evaluate(), scratch), peer)

"""Stored models of format 1, which every version must open, and what becomes of altered ones."""

import io
import json
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ictal
from ictal.errors import ChannelError, ModelError

FOLDER = Path(__file__).parent / "fixtures" / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
EXPECTED |= json.loads((FOLDER / "expected_bundled.json").read_text())
SIGNAL_UV = np.load(FOLDER / "simulated_signal.npy") / 10
MODELS = ["default", "kumar2022", "rajaguru2016", "gaidar2020", "rajendran2019", "murugavel2016", "segments"]


def load(name, path):
    return (ictal.SegmentClassifier if name == "segments" else ictal.Detector).load(path)


def scores_of(model, duration_s=90):
    if isinstance(model, ictal.SegmentClassifier):
        n_clips = duration_s // 8
        return model.predict_proba(np.split(SIGNAL_UV[0, : n_clips * 8 * 128], n_clips), 128, jobs=1)[:, 1]
    recording = ictal.Recording.from_array(SIGNAL_UV[:, : duration_s * 128], 128, ["F3-C3", "F4-C4"])
    return ictal.detect(recording, model, jobs=1).scores


@pytest.mark.parametrize("name", [*MODELS, "bundled"])
def test_a_stored_model_gives_the_scores_that_it_gave_when_it_was_made(name):
    model = load(name, FOLDER / f"{name}.ictal")

    scores, expected = scores_of(model), np.array(EXPECTED[name]["scores"])

    # Another processor rounds otherwise. That moves a score slightly, or rarely tips one split of a tree.
    assert np.isclose(scores, expected, rtol=2e-3, atol=0).mean() >= 0.85
    assert scores == pytest.approx(expected, abs=0.05)
    assert getattr(model, "threshold", None) == EXPECTED[name].get("threshold")


def unpack(name):
    with zipfile.ZipFile(FOLDER / f"{name}.ictal") as archive:
        arrays = {member: np.load(io.BytesIO(archive.read(member))) for member in archive.namelist()[1:]}
        return json.loads(archive.read("manifest.json")), arrays


def pack(path, manifest, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        for member, array in arrays.items():
            with archive.open(member, "w") as file:
                np.save(file, array)
    return path


def put(manifest, place, value):
    reduce(getitem, place[:-1], manifest)[place[-1]] = value


TREES = ("step", "fields", "steps", 0, "fields")


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("default", ("recipe",), "gaidar2020", "gamma"),
        ("gaidar2020", ("options", "selection"), "paper", "15 columns, and its recipe makes 5"),
        ("kumar2022", ("channels",), ["F3-C3"], "30 columns, and its recipe makes 15"),
        ("kumar2022", ("channels", 0), 50, "where names belong"),
        ("kumar2022", ("settings", "separate_channels"), True, "30 columns"),
        ("rajendran2019", ("options", "order"), 3, "columns"),
        ("murugavel2016", ("rate_hz",), 1, "rate"),
        ("murugavel2016", ("rate_hz",), 10**6, "rate"),
        ("default", ("settings", "any_scalp"), False, "0 channels"),
        ("default", ("settings", "calibration", "slope"), 10**400, "Calibration"),
        ("default", (*TREES, "n_outputs"), 10**8, "malformed"),
        ("segments", ("recipe",), "gaidar2020", "columns"),
        ("segments", ("settings", "class_names"), ["one"], "probabilities"),
        ("segments", ("settings", "n_channels"), float("inf"), "infinity"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_model_whose_parts_disagree_is_refused_on_loading(name, place, value, message, tmp_path):
    manifest, arrays = unpack(name)
    put(manifest, place, value)

    with pytest.raises(ModelError, match=rf"m\.ictal.*{message}"):
        load(name, pack(tmp_path / "m.ictal", manifest, arrays))


def test_a_model_without_probes_is_refused(tmp_path):
    manifest, arrays = unpack("gaidar2020")
    for field in ("probe_rows", "probe_scores"):
        arrays[manifest[field]["array"]] = arrays[manifest[field]["array"]][:0]

    with pytest.raises(ModelError, match="probe rows"):
        load("gaidar2020", pack(tmp_path / "m.ictal", manifest, arrays))


def test_a_model_that_would_divide_by_zero_is_refused(tmp_path):
    manifest, arrays = unpack("segments")
    arrays[manifest["step"]["fields"]["steps"][0]["fields"]["spread"]["array"]][0] = 0

    with pytest.raises(ModelError, match="divides by zero"):
        load("segments", pack(tmp_path / "m.ictal", manifest, arrays))


def places_in(value, place=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [found for key, child in children for found in [(*place, key), *places_in(child, (*place, key))]]


ODD_VALUES = [
    None,
    True,
    False,
    -1,
    0,
    1,
    2,
    0.5,
    50,
    10**5,
    10**9,
    10**400,
    1e308,
    np.nan,
    np.inf,
    "",
    "x",
    [],
    {},
]
ODD_CELLS = [0, -1, -2, 1e-300, 1e9, 1e38, 1e308, np.nan, np.inf, -np.inf]
RESHAPINGS = [
    np.transpose,
    np.ravel,
    np.flip,
    np.zeros_like,
    lambda a: a[:0],
    lambda a: a[1:],
    lambda a: a[None],
]


def alter(manifest, arrays, choose):
    """Make one change, with `choose` picking from lists."""
    member = choose(list(arrays))
    match choose(["value", "value", "cell", "cell", "shape", "type"]):
        case "value":
            places = places_in(manifest)
            others = [reduce(getitem, choose(places), manifest), choose(MODELS)]
            put(manifest, choose(places), json.loads(json.dumps(choose(ODD_VALUES + others))))
        case "cell" if arrays[member].size:
            cell = np.array(choose(ODD_CELLS)).astype(arrays[member].dtype)
            arrays[member].flat[choose(range(arrays[member].size))] = cell
        case "shape":
            arrays[member] = choose(RESHAPINGS)(arrays[member])
        case "type":
            arrays[member] = arrays[member].astype(choose(["?", "u1", "i8", "f2", "f4", ">f8"]))


@settings(max_examples=150)
@given(st.sampled_from(MODELS), st.data())
def test_an_altered_model_is_refused_or_gives_probabilities(tmp_path_factory, name, data):
    manifest, arrays = unpack(name)
    with np.errstate(all="ignore"):
        alter(manifest, arrays, lambda choices: data.draw(st.sampled_from(choices)))

    try:
        scores = scores_of(load(name, pack(tmp_path_factory.getbasetemp() / "m.ictal", manifest, arrays)), 16)
    except ModelError:
        return
    except ChannelError:
        assert manifest["channels"] != unpack(name)[0]["channels"]
        return
    assert ((scores >= 0) & (scores <= 1)).all()

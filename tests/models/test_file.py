import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ictal
from ictal.detection.detector import BUNDLED_PATH
from ictal.errors import ModelError
from ictal.models import file as model_file


def rewrite(path, change):
    ictal.Detector.bundled().save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    members["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def first_step(manifest):
    return manifest["stages"][0]["fields"]["step"]


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=True)
    return buffer.getvalue()


def test_a_model_is_small_holds_only_json_and_arrays_and_saves_unchanged(tmp_path):
    ictal.Detector.bundled().save(tmp_path / "copy.ictal")

    assert ictal.Detector.load(tmp_path / "copy.ictal").digest() == ictal.Detector.bundled().digest()
    assert BUNDLED_PATH.stat().st_size < 3_000_000
    with zipfile.ZipFile(BUNDLED_PATH) as archive:
        assert {name.split(".")[1] for name in archive.namelist()} == {"json", "npy"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(format_version=3), "newer ictal"),
        (lambda manifest, _: first_step(manifest).update(step="oracle"), "newer ictal"),
        (lambda manifest, _: manifest["stages"].append({"stage": "oracle", "fields": {}}), "newer ictal"),
        (lambda manifest, _: manifest["stages"].clear(), "damaged"),
        (lambda manifest, _: manifest["stages"].append(7), "damaged"),
        (lambda manifest, _: manifest.update(task="segments"), "ictal segments predict"),
        (lambda manifest, _: manifest.update(recipe="os"), "damaged"),
        (lambda manifest, _: manifest.update(rate_hz=999), "damaged"),
        (lambda manifest, _: manifest["settings"]["events"].update(threshold=7), "damaged"),
        (
            lambda manifest, _: first_step(manifest)["fields"]["steps"][1]["fields"].update(gamma=0.3),
            "scores",
        ),
        (lambda _, members: members.pop("1.npy"), "damaged"),
        (lambda _, members: members.update({"1.npy": npy(np.array([print], dtype=object))}), "damaged"),
        (
            lambda _, members: members.update(
                {"1.npy": npy(np.ones(3)).replace(b"(3,), }   ", b"(9999,), }")}
            ),
            "header",
        ),
    ],
)
def test_a_changed_model_is_refused_with_the_cause(tmp_path, change, message):
    with pytest.raises(ModelError, match=rf"m\.ictal.*{message}"):
        ictal.Detector.load(rewrite(tmp_path / "m.ictal", change))


def test_a_model_past_the_size_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)

    with pytest.raises(ModelError, match="unpacks to more than"):
        ictal.Detector.load(BUNDLED_PATH)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_byte_is_refused_or_changes_nothing(tmp_path_factory, place, flip, cut):
    content = bytearray(BUNDLED_PATH.read_bytes())
    at = int(place * len(content))
    content[at] ^= flip
    path = tmp_path_factory.getbasetemp() / "damaged.ictal"
    path.write_bytes(content[:at] if cut else content)

    try:
        loaded = ictal.Detector.load(path)
    except ModelError:
        return
    assert loaded.digest() == ictal.Detector.bundled().digest()

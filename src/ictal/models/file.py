"""The model file: one zip of a JSON manifest and NumPy arrays. Nothing in it is code."""

import io
import json
import math
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ModelError
from ictal.files import PathLike, replacing
from ictal.models import gain, network, personal, steps, trees  # noqa: F401 (importing registers their kinds)
from ictal.models.stage import Stage
from ictal.models.step import Rows, Step

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2**29
MAX_MANIFEST_BYTES = 2**24
_MAX_PROBES = 64
_FIRST_STAGE = "classifier"

Task = Literal["recordings", "segments"]
_COMMANDS = {"recordings": "ictal detect", "segments": "ictal segments predict"}


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class StoredModel:
    """What a model file holds.

    Attributes
    ----------
    recipe, options
        The method that makes rows from signal.
    settings : dict
        What the task needs besides: thresholds, or class names.
    step : Step
        The first stage, which classifies the recipe's rows.
    added_stages : tuple of Stage
    probe_rows : ndarray of shape (n_probes, width)
        A few rows. Their scores are stored with them, and checked on loading.
    training_hashes : tuple of str
        Fingerprints of the training recordings' signals.
    """

    task: Task
    recipe: str
    options: dict[str, Any]
    rate_hz: float
    channels: tuple[str, ...]
    settings: dict[str, Any]
    step: Step
    probe_rows: Rows
    training_hashes: tuple[str, ...]
    added_stages: tuple[Stage, ...] = ()


def write_model(model: StoredModel, path: PathLike) -> None:
    """Write `model`, replacing `path` only once it is whole. Equal models give equal bytes."""
    members = pack_model(model)
    if (n_bytes := sum(map(len, members.values()))) > MAX_UNPACKED_BYTES:
        raise ModelError(
            f"{path}: the model takes {n_bytes >> 20} MB; the limit is {MAX_UNPACKED_BYTES >> 20}."
        )
    with replacing(Path(path)) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            # Not deflated: the large models are floats, which that would shrink by a twentieth, slowly.
            archive.writestr(zipfile.ZipInfo(name), content)


def pack_model(model: StoredModel) -> dict[str, bytes]:
    """Return the members of a model's zip, by name."""
    members: dict[str, bytes] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, Step | Stage):
            return {
                "step" if isinstance(value, Step) else "stage": value.kind,
                "fields": {f.name: encode(getattr(value, f.name)) for f in fields(value)},
            }
        if isinstance(value, np.ndarray):
            name, buffer = f"{len(members)}.npy", io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            members[name] = buffer.getvalue()
            return {"array": name}
        if isinstance(value, tuple):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    manifest: dict[str, Any] = {"format": "ictal-model", "format_version": FORMAT_VERSION}
    manifest |= {field.name: encode(getattr(model, field.name)) for field in fields(model)}
    classifier = {name: manifest.pop(name) for name in ("step", "probe_rows")}
    classifier["probe_scores"] = encode(np.asarray(model.step.apply(model.probe_rows)))
    manifest["stages"] = [{"stage": _FIRST_STAGE, "fields": classifier}, *manifest.pop("added_stages")]
    return {"manifest.json": json.dumps(manifest, indent=1).encode(), **members}


def read_model(path: PathLike, *, task: Task) -> StoredModel:
    """Read a model made for `task`, and check that it still gives its probe scores."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _unpack(archive, task)
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None
        except Exception as error:
            # Damage can surface as nearly any error of zipfile, zlib, json, NumPy or a step.
            raise damaged(path, error) from error


def damaged(path: PathLike, cause: Exception) -> ModelError:
    """Return the error for a file that does not hold a whole model."""
    detail = " ".join(str(cause).split())[:200] or type(cause).__name__
    return ModelError(
        f"{path}: not an ictal model, or damaged ({detail}). Copy it again, or train a new one."
    )


def _unpack(archive: zipfile.ZipFile, task: Task) -> StoredModel:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ModelError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB, the limit for a model.")
    unread = {member.filename: member for member in archive.infolist()}

    def take(name: str, max_bytes: int = MAX_UNPACKED_BYTES) -> bytes:
        # Each member is read once and only to its stated size, so that the limit bounds memory.
        member = unread.pop(name)
        if member.file_size > max_bytes or member.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise ValueError(f"{name} is too large or oddly compressed")
        with archive.open(member) as content:
            return content.read(member.file_size)

    def decode(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(decode, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return _parse_array(take(value["array"]))
        part = _find_class("step" if "step" in value else "stage", value)
        return part(**{name: decode(item) for name, item in value["fields"].items()})

    manifest = json.loads(take("manifest.json", MAX_MANIFEST_BYTES))
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelError(
            f"made by a newer ictal (model format {manifest['format_version']}; "
            f"this one reads up to {FORMAT_VERSION}). Upgrade ictal."
        )
    if manifest["task"] != task:
        raise ModelError(
            f"this model is for {manifest['task']}; use it with `{_COMMANDS[manifest['task']]}`."
        )
    # Format 1 has only the first stage, whose fields lie in the manifest itself.
    only_stage = {"stage": _FIRST_STAGE, "fields": manifest}
    first, *added = [only_stage] if manifest["format_version"] == 1 else manifest["stages"]
    classifier = first["fields"]
    model = StoredModel(
        task=task,
        recipe=str(manifest["recipe"]),
        options=dict(manifest["options"]),
        rate_hz=float(manifest["rate_hz"]),
        channels=_parse_names(manifest["channels"]),
        settings=dict(manifest["settings"]),
        step=decode(classifier["step"]),
        added_stages=decode(added),
        probe_rows=decode(classifier["probe_rows"]),
        training_hashes=_parse_names(manifest["training_hashes"]),
    )
    if first["stage"] != _FIRST_STAGE or not all(isinstance(stage, Stage) for stage in model.added_stages):
        raise ValueError("its stages are not a classifier followed by added stages")
    if not 1 <= model.rate_hz <= 1e6:
        raise ValueError(f"its rate is {model.rate_hz} Hz")
    if model.probe_rows.ndim != 2 or not 0 < len(model.probe_rows) <= _MAX_PROBES:
        raise ValueError(f"its probe rows have shape {model.probe_rows.shape}")
    with np.errstate(all="ignore"):
        scores, expected = model.step.apply(model.probe_rows), decode(classifier["probe_scores"])
    if scores.shape != expected.shape or not np.allclose(scores, expected, rtol=1e-4, atol=1e-6):
        raise ValueError("it does not give the scores that it was saved with")
    return model


def _parse_names(names: object) -> tuple[str, ...]:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("something else stands where names belong")
    return tuple(names)


def _parse_array(content: bytes) -> NDArray[Any]:
    buffer = io.BytesIO(content)
    np.lib.format.read_magic(buffer)
    shape, _, dtype = np.lib.format.read_array_header_1_0(buffer)
    if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != len(content) - buffer.tell():
        raise ValueError("an array is not what its header says")
    buffer.seek(0)
    return np.lib.format.read_array(buffer, allow_pickle=False)


def _find_class(noun: str, stored: dict[str, Any]) -> type[Step | Stage]:
    kind, kinds = stored[noun], Step.kinds if noun == "step" else Stage.kinds
    if kind not in kinds:
        raise ModelError(f"made by a newer ictal (it has a {noun} of kind {kind!r}). Upgrade ictal.")
    return kinds[kind]

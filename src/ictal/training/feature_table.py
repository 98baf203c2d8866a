"""A study's features as one table, for a user's own analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ictal.datasets.reading import Data, StudyOptions, read_study
from ictal.errors import RecordingError, report_failures
from ictal.events.event import covered_seconds, of_kind
from ictal.features.extract import extract_features, feature_names
from ictal.models.step import Rows
from ictal.parallel import Workers
from ictal.recipes.default import Default
from ictal.recipes.recipe import Recipe
from ictal.training.feature_store import StoredFeatures
from ictal.training.planning import store_study


@dataclass(frozen=True, kw_only=True)
class _NamedSet(Default):
    feature_set: str

    rate_hz = None  # type: ignore[assignment]
    lowpass_hz = None  # type: ignore[assignment]

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return extract_features(windows_uv, rate_hz, self.feature_set, jobs=1)


def feature_table(
    data: Data,
    feature_set: str = "default",
    *,
    channels: Sequence[str] | None = None,
    jobs: int | None = None,
    **reading: Unpack[StudyOptions],
) -> pd.DataFrame:
    """Return a row for each second and channel that can be judged, from the 2 s window centred on it.

    Parameters
    ----------
    data, **reading
        As in `ictal.read_study`.
    feature_set : str, default="default"
        As in `ictal.extract_features`. Other sets than the default are taken at the study's lowest rate.
    channels, jobs
        As in `ictal.train`.

    Returns
    -------
    DataFrame
        `subject`, `file`, `time` (the second in that file), `channel`, `label`, and a column for each
        feature. `label` is 1 in a seizure, 0 outside one, and missing in ignored or unlabelled time.
    """
    study = read_study(data, **reading)
    recipe: Recipe = Default() if feature_set == "default" else _NamedSet(feature_set=feature_set)
    with store_study(study.records, recipe, channels=channels, workers=Workers(jobs=jobs)) as (
        stored,
        failed,
    ):
        if not stored:
            raise RecordingError("\n".join([*study.problems, *failed, "No recording can be read."]))
        report_failures([*study.problems, *failed])
        names = feature_names(feature_set, n_samples=recipe.window_samples(stored[0].rate_hz)[0])
        table = pd.concat([_rows(part, names) for part in stored], ignore_index=True)
    return table.astype(dict.fromkeys(("subject", "file", "channel"), "category"))


def _rows(stored: StoredFeatures, names: Sequence[str]) -> pd.DataFrame:
    features = stored.features(0, max(1, stored.n_seconds))
    seconds, channels = np.nonzero(~np.isnan(features[:, :, 0]))
    is_seizure, is_ignored = (
        covered_seconds(of_kind(stored.events, kind), stored.n_seconds) for kind in ("seizure", "ignore")
    )
    is_unknown = is_ignored[seconds] | (not stored.source.is_labelled)
    places = {
        "subject": stored.subject,
        "file": stored.source.name,
        "time": seconds,
        "channel": np.array(stored.channels)[channels],
        "label": pd.arrays.IntegerArray(is_seizure[seconds].astype(np.int8), is_unknown),
    }
    return pd.DataFrame(places).join(pd.DataFrame(features[seconds, channels], columns=list(names)))

import numpy as np
import pytest

from ictal import Recording
from ictal.errors import OptionError
from ictal.units import require_microvolts

SIGNAL_UV = np.random.default_rng(0).normal(0, 30, (4, 5000))
TRIGGER = np.arange(5000) % 7


@pytest.mark.parametrize(
    "signal_v",
    [
        SIGNAL_UV / 1e6,
        SIGNAL_UV / 1e6 + 0.2,
        np.vstack([SIGNAL_UV[:3] / 1e6, TRIGGER]),
        np.vstack([SIGNAL_UV[:1] / 1e6, np.zeros((3, 5000))]),
        np.where(TRIGGER == 0, np.nan, SIGNAL_UV * 20 / 1e6),
    ],
)
def test_volts_are_refused_whatever_comes_with_them(signal_v):
    with pytest.raises(OptionError, match="EEG in volts"):
        Recording.from_array(signal_v, 250, ["F3", "C3", "P3", "O1"])


@pytest.mark.parametrize(
    "signal_uv",
    [SIGNAL_UV / 100, SIGNAL_UV.reshape(2, 20, 500), np.zeros(9), np.full((2, 9), np.nan), np.empty((0, 9))],
)
def test_suppressed_flat_or_missing_signal_is_not_taken_for_volts(signal_uv):
    assert require_microvolts(signal_uv, "signal_uv") is None

"""The default recipe's rows and pooling."""

import numpy as np
import pytest
from scipy.special import expit

from ictal.errors import OptionError
from ictal.features.rhythm import LEVELS, NAMES
from ictal.recipes.catalogue import get_recipe
from ictal.recipes.default import Default

CHANNELS = ("F7-T7", "T7-P7", "F8-T8")
FEATURES = np.random.default_rng(0).normal(size=(600, len(CHANNELS), len(NAMES))).astype(np.float32)
WANTED = np.arange(520, 590)
SHORT = Default(short_rows=True)


def test_short_rows_share_their_columns_with_full_rows():
    shared = set(SHORT.parts) & set(Default().parts)

    short, full = (
        recipe.rows(FEATURES, 0, WANTED, CHANNELS)[:, :, recipe.columns_of(shared)]
        for recipe in (SHORT, Default())
    )

    assert short.shape[2] > 100
    assert np.array_equal(short, full)


def test_short_rows_are_blind_to_gain():
    louder = FEATURES + np.float32(2) * (np.arange(len(NAMES)) < len(LEVELS))

    rows = [SHORT.rows(features, 0, WANTED, CHANNELS) for features in (FEATURES, louder)]

    assert rows[1] == pytest.approx(rows[0], abs=1e-4)


def test_evenness_gives_the_least_rise_of_a_band_and_their_deviation():
    rows = SHORT.rows(FEATURES, 0, WANTED, CHANNELS)
    bands = rows[:, :, SHORT.columns_of(["rise"])[:12]].astype(float)

    least, deviation = np.moveaxis(rows[:, :, SHORT.columns_of(["evenness"])[:2]], 2, 0)

    assert least == pytest.approx(bands.min(axis=2))
    assert deviation == pytest.approx(bands.std(axis=2), abs=1e-6)


def test_a_short_row_has_the_same_bits_alone_as_in_a_batch():
    together = SHORT.rows(FEATURES[:, :1], 0, WANTED, CHANNELS[:1])

    alone = [SHORT.rows(FEATURES[:, :1], 0, WANTED[[at]], CHANNELS[:1])[0] for at in range(len(WANTED))]

    assert np.array_equal(alone, together)


@pytest.mark.parametrize(("top_channels", "top_mean"), [(2, 6), (3, 3)])
def test_the_highest_channels_make_most_of_a_score(top_channels, top_mean):
    log_odds = np.tile([6.0, 6.0, np.nan, *[-3.0] * 16], (30, 1))

    pooled = Default(top_channels=top_channels).log_odds(expit(log_odds))

    assert pooled == pytest.approx(0.6 * top_mean + 0.4 * -2, abs=1e-4)


def test_pooling_no_channel_is_refused():
    with pytest.raises(OptionError, match="top_channels"):
        get_recipe("default", {"top_channels": "0"})

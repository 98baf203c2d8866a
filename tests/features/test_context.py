import numpy as np
import pytest

from ictal.features.context import BACKGROUND_HISTORY_S, Background, SlidingWindow


@pytest.fixture
def features():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(700, 3, 4)).astype(np.float32)
    values[rng.random((700, 3)) < 0.05] = np.nan
    return values


def test_means_over_time_leave_out_what_is_not_judged(features):
    series = np.ascontiguousarray(features[:60].T)

    expected = np.stack([np.nanmean(series[..., at - 7 : at + 3], axis=-1) for at in range(10, 50)], axis=-1)
    assert SlidingWindow(series, ~np.isnan(series[0]), 10, 50).mean(-7, 2) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_the_background_is_a_quantile_of_the_32_blocks_before_the_last_whole_one(features, share):
    first_s = 7
    found = Background(features, first_s, 600, 650).quantile(share, slice(None))

    for second in (600, 614, 615, 649):
        stop = (second // 15 - 1) * 15 - first_s
        blocks = np.nanmean(features[stop - 480 : stop].reshape(32, 15, 3, 4), axis=1)
        expected = np.quantile(blocks, share, axis=0, method="nearest").T
        assert found[..., second - 600] == pytest.approx(expected, abs=1e-6)


def test_there_is_no_background_until_a_block_has_passed(features):
    features[:BACKGROUND_HISTORY_S] = np.nan

    found = Background(features, -BACKGROUND_HISTORY_S, 0, 40).quantile(0.5, [0])

    assert np.isnan(found[0, 0]).tolist() == [True] * 30 + [False] * 10

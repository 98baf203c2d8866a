import numpy as np
from scipy.signal import lfilter

from ictal.datasets.segments import load_segments, read_groups
from ictal.evaluation.segments import group_related


def noise(*shape, pole=0.8):
    return lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=shape)).astype(np.float32)


def test_copies_near_copies_and_given_groups_are_joined():
    a, b, c, d, e = noise(5, 2, 1000)
    clips = [a, 500 - 3 * a, a[:, :300], b, b + 0.5 * c, d, e, np.zeros_like(a), a[:1, :5]]

    assert list(group_related(clips)) == [0, 0, 0, 1, 1, 2, 3, 4, 5]
    assert list(group_related(clips, np.array([0, 1, 2, 3, 4, 4, 5, 6, 7]))) == [0, 0, 0, 1, 1, 1, 2, 3, 4]


def test_short_smooth_clips_are_not_joined_by_chance():
    clips = noise(1200, 1, 178, pole=0.98)
    clips[1100] = clips[3]

    groups = group_related(clips)

    assert (np.abs(np.corrcoef(clips[:, 0])) > 0.7).sum() > 5 * len(clips)
    assert groups[1100] == groups[3]
    assert len(set(groups)) > 1150


def test_bonns_known_groups_are_found(real_data):
    bonn = load_segments(real_data / "bonn", rate_hz=173.61)
    known = read_groups(real_data / "bonn" / "groups.tsv", bonn.paths)

    found = group_related(bonn.clips)

    assert len(set(zip(known, found, strict=True))) == len(set(known)) <= len(set(found)) + 2

"""A simulated week of twelve animals, counted by the diary and separately, second by second, in pandas."""

import json
import subprocess
import sys
import warnings
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ictal
from ictal.detection.result import Detection
from ictal.detection.results import Result, Results
from ictal.errors import IctalWarning, LabelError, SubjectError
from ictal.labels.record import Record
from ictal.reports.index import render_index

pytestmark = pytest.mark.filterwarnings("ignore::ictal.errors.IctalWarning")

ORIGIN = datetime(2024, 3, 4)
DAY, FILE_S, FIRST_S, N_FILES = 86_400, 43_200, 9 * 3600 + 1234, 14
ANIMALS = [f"rat{number}" for number in range(1, 13)]
GROUP = dict(zip(ANIMALS, ["vehicle", "drug"] * 6, strict=True))


def result_of(path, name, start, duration_s, spans, holes=()):
    """What a detector would have left: it found `spans`, and could not judge `holes`."""
    scores = np.zeros(duration_s, np.float32)
    for first_s, stop_s in holes:
        scores[max(first_s, 0) : max(stop_s, 0)] = np.nan
    events = tuple(
        ictal.Event(onset_s=a, duration_s=b - a, confidence=0.9, channels=("EEG",)) for a, b in spans
    )
    detection = Detection(
        events=events, scores=scores, duration_s=duration_s, start=start, threshold=0.5, channels=("EEG",)
    )
    record = Record(
        recording=ictal.read(path), path=path, name=name, subject=name.partition("/")[0], start=start
    )
    return Result.of(record, detection)


def decide(folder, result, decisions):
    """Write a review file by hand, in the format of the first release."""
    lines = []
    for number, (event, status) in enumerate(decisions):
        found = {"onset_s": event.onset_s, "duration_s": event.duration_s}
        entry = {"format": 1, "entry": f"{number}", "time": "2024-04-01T09:00:00+00:00", "reviewer": "A"}
        entry |= {"action": "decide", "event": f"{event.onset_s:.2f}-{event.end_s:.2f}", "status": status}
        entry |= found | {"label": "=Racine 3", "detected": found | {"confidence": 0.9, "channels": ["EEG"]}}
        entry |= {"recording": [str(result.recording)], "fingerprint": result.settings["fingerprint"]}
        lines.append(json.dumps(entry) + "\n")
    (folder / f"{result.stem}_review.jsonl").write_text("".join(lines))


@pytest.fixture(scope="module")
def week(tmp_path_factory, make_edf):
    """Return the results folder, every true event, and for each animal which seconds were judged."""
    root, rng = tmp_path_factory.mktemp("week"), np.random.default_rng(0)
    results, decisions, truth, judged = [], [], [], {}
    for number, animal in enumerate(ANIMALS):
        judged[animal] = np.zeros(8 * DAY, bool)
        files = [FIRST_S + FILE_S * at for at in range(N_FILES) if not (number == 2 and 5 <= at <= 8)]
        holes = [
            (first_s, first_s + int(rng.choice([20, 900, 20_000])))
            for first_s in range(2 * DAY + 5000, 7 * DAY, 130_000)
        ]
        for first_s in files:
            judged[animal][first_s : first_s + FILE_S] = (number, first_s) != (1, files[6])
        for first_s, stop_s in holes:
            judged[animal][first_s:stop_s] = False
        # One runs across two files, and one across midnight. The last animal has none at all.
        onsets_s = [
            files[1] - 8,
            2 * DAY - 5,
            *(rng.choice(1100, 30 // (1 + 2 * (number % 2)), replace=False) * 577 + 40_000),
        ]
        events = []
        for onset_s in sorted(map(int, onsets_s)) if number < 11 else ():
            stop_s = onset_s + int(rng.choice([15, 40, 90, 400], p=[0.3, 0.4, 0.25, 0.05]))
            if judged[animal][onset_s:stop_s].all() and (not events or onset_s > events[-1][1] + 10):
                is_reviewed = onset_s < 4 * DAY and number != 3
                events.append(
                    (
                        onset_s,
                        stop_s,
                        rng.choice(["accepted", "rejected"], p=[0.8, 0.2]) if is_reviewed else "undecided",
                    )
                )
        truth += [(animal, *event) for event in events]
        for at, first_s in enumerate(files):
            start, name = ORIGIN + timedelta(seconds=first_s), f"{animal}/part{at}.edf"
            path = make_edf(root / "data" / name, FILE_S, start, labels=("EEG",))
            parts = [
                (max(a - first_s, 0), min(b - first_s, FILE_S), status)
                for a, b, status in events
                if a < first_s + FILE_S and b > first_s
            ]
            result = result_of(
                path,
                name,
                start,
                FILE_S,
                [part[:2] for part in parts],
                [(a - first_s, b - first_s) for a, b in holes],
            )
            if (number, at) == (1, 6):
                result = replace(result, start=None, error=f"{path} ends inside its header.")
            results.append(result)
            decisions.append(
                [
                    (one, str(part[2]))
                    for one, part in zip(result.events, parts, strict=True)
                    if part[2] != "undecided"
                ]
            )
    Results(results).save(root / "found")
    for result, own in zip(results, decisions, strict=True):
        if own:
            decide(root / "found", result, own)
    pd.DataFrame({"animal": ANIMALS, "group": GROUP.values(), "day 0": "2024-03-06"}).to_csv(
        root / "arms.csv", index=False
    )
    return root, pd.DataFrame(truth, columns=["subject", "first_s", "stop_s", "status"]), judged


@pytest.fixture(scope="module")
def written(week):
    root = week[0]
    with warnings.catch_warnings(action="ignore"):
        ictal.diary(root / "found", groups=root / "arms.csv", lights="07:30-19:00", out=root / "diary")
    return {
        name: pd.read_csv(root / f"diary/{name}.csv") for name in ("seizures", "days", "subjects", "groups")
    }


def by_second(week, animal):
    _, truth, judged = week
    seconds = pd.DataFrame({"judged": judged[animal], "onset": False, "accepted": False, "ictal": False})
    for row in truth[(truth.subject == animal) & (truth.status != "rejected")].itertuples():
        seconds.loc[row.first_s, ["onset", "accepted"]] = True, row.status == "accepted"
        seconds.loc[row.first_s : row.stop_s - 1, "ictal"] = True
    of_day = seconds.index % DAY
    return seconds.assign(day=seconds.index // DAY - 2, light=(of_day >= 7.5 * 3600) & (of_day < 19 * 3600))


def test_each_seizure_has_one_row_and_no_rejected_event_has_any(week, written):
    truth, seizures = week[1].query("status != 'rejected'"), written["seizures"]

    starts_s = (pd.to_datetime(seizures.start) - ORIGIN).dt.total_seconds()
    listed = zip(seizures.subject, starts_s, starts_s + seizures.duration_s, seizures.status, strict=True)
    assert sorted(listed) == sorted(truth.itertuples(index=False, name=None))
    assert seizures.prolonged.tolist() == (seizures.duration_s > 300).tolist()
    assert set(seizures.query("status == 'accepted'")[["type", "reviewer"]].itertuples(index=False)) == {
        ("'=Racine 3", "A")
    }


@pytest.mark.parametrize("animal", ANIMALS)
def test_days_and_subjects_equal_a_count_by_the_second(week, written, animal):
    seconds = by_second(week, animal)
    days = written["days"].query("subject == @animal").set_index("day")
    (subject,) = written["subjects"].query("subject == @animal").itertuples()

    sums = seconds.groupby("day").sum()
    counts = sums.where(sums.judged > 0)
    assert days.hours_judged.tolist() == pytest.approx((sums.judged / 3600).tolist())
    expected = [counts.onset, counts.accepted, counts.onset - counts.accepted, counts.ictal / 60]
    np.testing.assert_allclose(days[["seizures", "accepted", "undecided", "seizure_minutes"]].T, expected)
    lit = seconds[seconds.light].groupby("day").sum()
    np.testing.assert_allclose(days.seizures_light, lit.onset.where(lit.judged > 0))

    parts = {"": seconds, "_light": seconds[seconds.light], "_dark": seconds[~seconds.light]}
    parts |= {"_before_day0": seconds[seconds.day < 0], "_from_day0": seconds[seconds.day >= 0]}
    for suffix, part in parts.items():
        assert getattr(subject, f"seizures_per_24h{suffix}") == pytest.approx(
            part.onset.sum() * DAY / part.judged.sum()
        )
    assert subject.accepted_per_24h == pytest.approx(seconds.accepted.sum() * DAY / seconds.judged.sum())
    assert subject.burden == pytest.approx(seconds.ictal.sum() / seconds.judged.sum())

    unjudged_s = (~seconds.judged).groupby(seconds.judged.cumsum()).transform("sum")
    breaks = seconds.ictal | (~seconds.judged & (unjudged_s > 60))
    free_s = (seconds.judged & ~breaks).groupby(breaks.cumsum()).sum().max()
    assert subject.longest_seizure_free_hours == pytest.approx(free_s / 3600)

    events = week[1].query("subject == @animal")
    kept = events.query("status != 'rejected'")
    closes = np.flatnonzero(kept.first_s.diff(2) <= DAY)
    assert subject.clusters == (np.diff(closes, prepend=-9) > 2).sum()
    figures = [
        (kept.stop_s - kept.first_s).max(),
        (events.status != "undecided").mean(),
        len(events) - len(kept),
    ]
    np.testing.assert_allclose([subject.longest_seizure_s, subject.share_reviewed, subject.rejected], figures)


def test_groups_are_compared_by_subject_as_scipy_does(written):
    rates = written["subjects"].groupby("group").seizures_per_24h
    vehicle, drug = (rates.get_group(name) for name in ("vehicle", "drug"))

    first, second = written["groups"].query("measure == 'seizures_per_24h'").itertuples()

    assert (first.group, first.subjects, first.mean) == ("vehicle", 6, pytest.approx(vehicle.mean()))
    assert [first.low, first.high] == pytest.approx(stats.ttest_1samp(vehicle, 0).confidence_interval())
    welch = stats.ttest_ind(drug, vehicle, equal_var=False).confidence_interval()
    assert [second.difference_low, second.difference_high] == pytest.approx(welch)


def test_the_page_names_the_failed_file_and_the_unfinished_review(week, written):
    page = (week[0] / "diary/index.html").read_text(encoding="utf-8")

    assert written["days"].query("subject == 'rat3'").seizures.isna().sum() == 1
    assert "The review is not finished" in page
    assert "Not counted: rat2/part6.edf ends inside its header." in page
    figures = sorted((week[0] / "diary").glob("*.svg"))
    assert [path.stem for path in figures] == ["accepted", "durations", "raster", "rates", "time-of-day"]
    assert page.count("data:image/svg+xml") == len([ElementTree.parse(path) for path in figures])


def test_the_frames_are_the_files_tables(week, written):
    made = ictal.diary(week[0] / "found", groups=week[0] / "arms.csv", lights="07:30-19:00")

    for name, table in written.items():
        frame = getattr(made, name)
        assert list(frame) == list(table)
        numbers = list(table.select_dtypes("number").dropna(axis=1, how="all"))
        np.testing.assert_allclose(frame[numbers].astype(float), table[numbers])
    assert made.seizures.start.dt.year.eq(2024).all()


def test_codes_replace_names_and_file_names_in_every_file(week, tmp_path):
    sheet = pd.DataFrame({"subject": ANIMALS, "code": [f"Ж{99 - number}" for number in range(12)]})

    ictal.diary(week[0] / "found", groups=sheet, out=tmp_path)

    for path in (path for path in tmp_path.rglob("*") if path.is_file()):
        text = "".join(line for line in path.read_text(encoding="utf-8").splitlines() if "base64" not in line)
        assert not any(word in text for word in (*ANIMALS, ".edf", "part6", str(week[0]))), path.name
    assert pd.read_csv(tmp_path / "subjects.csv").subject.tolist() == sorted(sheet.code)
    assert "Ж99" in (tmp_path / "raster.svg").read_text(encoding="utf-8")


def test_the_command_opens_no_recording_and_loads_no_heavy_library(week):
    code = """
import atexit, sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and ".edf" in str(args[0]) and opened.append(args))
atexit.register(lambda: print(opened, sorted({"pandas", "matplotlib", "numba"} & set(sys.modules))))
import ictal.__main__
"""
    run = subprocess.run(
        [sys.executable, "-c", code, "diary", week[0] / "found"], capture_output=True, text=True, check=True
    )

    assert run.stdout.splitlines()[-1] == "[] []"
    assert (week[0] / "found/diary/days.csv").exists()


def test_a_copy_counts_once_and_an_undated_file_is_on_no_day(tmp_path, make_edf):
    starts = {"P1/a.edf": ORIGIN, "P1/copy.edf": ORIGIN, "P1/b.edf": None, "P2/flat.edf": ORIGIN}
    results = [
        result_of(
            make_edf(tmp_path / name),
            name,
            start,
            3600,
            *([[], [(0, 3600)]] if "flat" in name else [[(100, 130)]]),
        )
        for name, start in starts.items()
    ]

    with pytest.warns(IctalWarning) as warned:
        made = ictal.diary(Results(results), groups=pd.DataFrame({"subject": ["p1", "P02"], "group": "a"}))

    assert made.days.fillna({"seizures": -1})[
        ["subject", "hours_judged", "seizures"]
    ].to_numpy().tolist() == [["P1", 1, 1], ["P1", 1, 1], ["P2", 0, -1]]
    assert made.days.date.isna().tolist() == [False, True, False]
    assert made.subjects.seizures_per_24h.fillna(-1).tolist() == [24, -1]
    said = " ".join(str(one.message) for one in warned)
    for words in (
        "in no group: P2.",
        "not in this study: P02.",
        "P1/b.edf: no true date",
        "P2/flat.edf: nothing could",
    ):
        assert words in said


def test_a_seizure_across_files_is_one_while_only_one_part_is_accepted(tmp_path, make_edf):
    results = [
        result_of(make_edf(tmp_path / name, start=start), name, start, 3600, [span])
        for name, start, span in (
            ("P1/a.edf", ORIGIN, (3580, 3600)),
            ("P1/b.edf", ORIGIN + timedelta(seconds=3605), (0, 20)),
        )
    ]
    Results(results).save(tmp_path / "found")
    decide(tmp_path / "found", results[1], [(results[1].events[0], "accepted")])

    assert ictal.diary(tmp_path / "found").seizures[["duration_s", "status"]].to_numpy().tolist() == [
        [45, "accepted"]
    ]


@pytest.mark.parametrize(("end_s", "n_seizures"), [(3594, 1), (3589, 2)])
def test_a_lull_at_a_files_end_parts_a_seizure_only_if_it_would_within_a_file(
    tmp_path, make_edf, end_s, n_seizures
):
    parts = (("P1/a.edf", ORIGIN, (3560, end_s)), ("P1/b.edf", ORIGIN + timedelta(seconds=3605), (0, 20)))
    results = (result_of(make_edf(tmp_path / name), name, start, 3600, [span]) for name, start, span in parts)
    found = Results(replace(result, settings={"merge_s": 10}) for result in results)
    found.save(tmp_path / "found", burden=True)

    burden = pd.read_csv(tmp_path / "found/burden_by_day.tsv", sep="\t")
    assert len(found.to_frame()) == len(ictal.diary(found).seizures) == burden.seizures.sum() == n_seizures


def test_a_labelled_study_counts_neither_ignored_time_nor_unlabelled_files(tmp_path, make_edf):
    for day in (1, 2):
        make_edf(tmp_path / f"P1/day{day}/eeg.edf", start=ORIGIN + timedelta(days=day))
    with pytest.raises(LabelError, match="neither results nor labels"):
        ictal.diary(tmp_path)
    (tmp_path / "P1/day1/eeg_events.tsv").write_text(
        "onset\tduration\teventType\n100\t30\tsz\n900\t1800\tignore\n"
    )

    made = ictal.diary(tmp_path)

    assert made.days.fillna(-1)[["hours_judged", "accepted"]].to_numpy().tolist() == [[0.5, 1], [0, -1]]
    assert made.notices == ["Not counted: P1/day2/eeg.edf has no labels."]


def test_subjects_in_doubt_stop_the_diary(tmp_path, make_edf):
    result = result_of(make_edf(tmp_path / "a.edf"), "P1/a.edf", ORIGIN, 3600, [])

    with pytest.raises(SubjectError, match="subject-level"):
        ictal.diary(Results([replace(result, doubt="P1 may be several subjects.")]))


def test_decisions_follow_a_renamed_recording_into_the_diary(tmp_path, make_edf):
    def save(name):
        result = result_of(tmp_path / name, name, ORIGIN, 3600, [(100, 130), (900, 930)])
        Results([result]).save(tmp_path / "found")
        return result

    path = make_edf(tmp_path / "P1/a.edf", start=ORIGIN)
    first = save("P1/a.edf")
    decide(tmp_path / "found", first, zip(first.events, ["accepted", "rejected"], strict=True))
    path.rename(tmp_path / "P1/b.edf")
    save("P1/b.edf")

    listed = ictal.diary(tmp_path / "found").seizures[["file", "status"]]
    assert listed.to_numpy().tolist() == [["P1/b.edf", "accepted"]]


def test_each_animal_of_a_rack_has_its_own_seizures_and_judged_time(tmp_path, make_edf):
    rack = replace(
        result_of(make_edf(tmp_path / "rack.edf"), "racks/rack.edf", ORIGIN, 3600, []),
        settings={"separate_channels": True, "several_subjects": True},
        channels=("EEG0", "EEG1"),
        events=(ictal.Event(onset_s=100, duration_s=30, channels=("EEG0",)),),
        dropouts=(ictal.Event(onset_s=0, duration_s=1800, kind="ignore", channels=("EEG1",)),),
    )
    broken = replace(rack, name="racks/next.edf", error="It is empty.")

    made = ictal.diary(Results([rack, broken]))

    counts = made.subjects[["subject", "hours_judged", "seizures"]]
    assert counts.to_numpy().tolist() == [["EEG0", 1, 1], ["EEG1", 0.5, 0]]
    assert made.notices == ["Not counted: racks/next.edf: It is empty."]


def test_a_recording_that_neither_a_detector_nor_a_person_judged_is_not_seizure_free(tmp_path, make_edf):
    result = result_of(make_edf(tmp_path / "a.edf"), "P1/a.edf", ORIGIN, 3600, [])

    made = ictal.diary(Results([replace(result, settings={"source": "none"})]))

    assert made.days.seizures.isna().tolist() == [True]
    assert "not marked as reviewed" in made.notices[0]


def judged_with(folder, make_edf, ways):
    """Return results with a file for each (subject, model, threshold)."""
    results = []
    for day, (subject, model, threshold) in enumerate(ways):
        name, start = f"{subject}/{day}.edf", ORIGIN + timedelta(day)
        result = result_of(make_edf(folder / name, 100, start, labels=("EEG",)), name, start, 100, [])
        results.append(replace(result, threshold=threshold, settings=result.settings | {"model": model}))
    return Results(results)


def test_a_model_for_each_subject_is_stated_and_is_no_warning(tmp_path, make_edf):
    found = judged_with(tmp_path, make_edf, [("Ann", "a", 0.1), ("Ann", "a", 0.1), ("Bob", "b", 0.2)])

    assert ictal.diary(found, out=tmp_path / "diary").notices == []
    for page in ((tmp_path / "diary/index.html").read_text(), render_index(found, Path())):
        assert "Each subject was judged with a separate model" in page
        assert "may not compare" not in page


@pytest.mark.parametrize(
    ("ways", "expected"),
    [
        ([("Ann", "a", 0.1), ("Bob", "a", 0.2)], "X1 at threshold 0.2; X2 at threshold 0.1."),
        (
            [("Ann", "a", 0.1), ("Bob", "a", 0.1), ("Bob", "b", 0.2)],
            "X1 with model 1 at threshold 0.2; X1, X2 with model 2 at threshold 0.1.",
        ),
    ],
)
def test_any_other_mix_warns_and_names_the_subjects_by_their_codes(tmp_path, make_edf, ways, expected):
    codes = pd.DataFrame({"subject": ["Ann", "Bob"], "code": ["X2", "X1"]})

    (notice,) = ictal.diary(judged_with(tmp_path, make_edf, ways), groups=codes).notices

    assert notice.endswith(f"may not compare: {expected}")


def test_a_burdens_interval_stays_within_what_is_possible(tmp_path, make_edf):
    results = []
    for subject, stop_s in zip("ABCD", (5, 90, 5, 60), strict=True):
        path = make_edf(tmp_path / subject / "a.edf", 100, ORIGIN, labels=("EEG",))
        results.append(result_of(path, f"{subject}/a.edf", ORIGIN, 100, [(0, stop_s)]))
    arms = pd.DataFrame({"subject": list("ABCD"), "group": list("xxyy")})

    row = ictal.diary(Results(results), groups=arms).groups.query("measure == 'burden'").iloc[1]

    assert [row.low, row.high, row.difference_low, row.difference_high] == [0, 1, -1, 1]


def test_a_studys_unreadable_file_is_named_once(tmp_path, make_edf):
    good = make_edf(tmp_path / "P1/day1/eeg.edf", 100, ORIGIN, labels=("EEG",))
    good.with_name("eeg_events.tsv").write_text("onset\tduration\teventType\n10\t20\tsz\n")
    (tmp_path / "P1/day2").mkdir()
    (tmp_path / "P1/day2/eeg.edf").write_bytes(good.read_bytes()[:200])

    (notice,) = ictal.diary(ictal.read_study(tmp_path)).notices

    assert notice.startswith("Not counted: P1/day2/eeg.edf ends inside its header.")

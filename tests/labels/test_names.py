import numpy as np
import pytest

from ictal.datasets.segments import read_groups
from ictal.errors import LabelError
from ictal.labels.names import unify_spellings


@pytest.mark.parametrize(
    "names",
    [
        ["Anna", "Anna.", " anna,", "ANNA\u00ad"],
        ["Rat 1", "rat\u00a01", "RAT_1", "rat-1", "Rat1", "\uff32at1"],
    ],
)
def test_spellings_of_one_name_become_the_first(names):
    assert set(unify_spellings(names, "sheet").values()) == {names[0]}


def test_different_names_stay_apart():
    names = ["1-2", "12", "A+", "A-", "A", "Anna", "Anne", "P10", "P1", "?", "."]

    assert list(unify_spellings(names, "sheet").values()) == names


@pytest.mark.parametrize("names", [["P1", "P01"], ["René", "Rene"], ["007", "7"]])
def test_names_that_may_be_one_are_asked_about(names):
    with pytest.raises(LabelError, match="one subject or two"):
        unify_spellings(names, "sheet")


def test_a_no_break_space_in_a_groups_file_makes_no_new_group(tmp_path):
    (tmp_path / "groups.csv").write_text("file,group\nclip\u00a0a,Anna B\nb,Anna\u00a0B.\nc,Carl\n", "utf-8")
    clips = [tmp_path / f"{name}.txt" for name in ("clip a", "b", "c")]

    assert read_groups(tmp_path / "groups.csv", clips).tolist() == [0, 0, 1]


def test_the_command_takes_two_spellings_for_one_group(tmp_path, run_ictal):
    rng, rows = np.random.default_rng(0), ["file,group"]
    for number in range(8):
        (folder := tmp_path / "clips" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / f"{number}.txt", rng.normal(scale=30, size=400))
        rows.append(f"{number}.txt,{['Anna B', 'Anna\u00a0B.'][number // 4]}")
    (tmp_path / "groups.csv").write_text("\n".join(rows), "utf-8")

    result = run_ictal(
        "segments", "evaluate", tmp_path / "clips", "--rate", 100, "--groups", tmp_path / "groups.csv"
    )

    # With one group there is nobody to leave out.
    assert (result.exit_code, "group" in result.stderr) == (1, True)

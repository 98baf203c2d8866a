"""The last line of `ictal inspect`."""

import ictal
from ictal.recordings.writing import write_edf


def test_unlabelled_files_do_not_read_as_seizure_free(run_ictal, tmp_path):
    for seed in (1, 2):
        write_edf(ictal.simulate(30, labels=["F7", "T7"], seizures=0, seed=seed), tmp_path / f"P{seed}/a.edf")

    assert "2 subjects, seizures unknown. 2 unlabelled" in run_ictal("inspect", tmp_path).stdout

    (tmp_path / "P1/a_events.tsv").write_text("onset\tduration\teventType\n5\t10\tsz\n")
    assert "1 seizure (10 s) in the labelled files. 1 unlabelled" in run_ictal("inspect", tmp_path).stdout

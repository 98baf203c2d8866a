"""Loading and filtering with MNE, which any detection by MNE starts with."""

from pathlib import Path

import mne

from benchmarks.peers.scaling import counted

_N_FILES = 250

mne.set_log_level("ERROR")


def load(path):
    return mne.io.read_raw(path, preload=True).filter(0.5, 40)


def load_folder(folder):
    first, *others = Path(folder).glob("*.?df")
    load(first)
    with counted(max(1, len(others) / _N_FILES)):
        for path in others[:_N_FILES]:
            load(path)

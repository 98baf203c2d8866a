"""Listing what files hold with pyEDFlib, the quickest of the readers to import and to open a file."""

from pathlib import Path

import pyedflib


def inspect(folder):
    for path in sorted(Path(folder).glob("*.edf")):
        with pyedflib.EdfReader(str(path)) as file:
            units = {file.getPhysicalDimension(at) for at in range(file.signals_in_file)}
            rates_hz = set(file.getSampleFrequencies())
            print(path, file.file_duration, file.getSignalLabels(), rates_hz, units, file.readAnnotations())

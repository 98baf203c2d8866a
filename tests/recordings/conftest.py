import numpy as np
import pytest

SIGNAL_FIELDS = {
    "label": (16, "Cz"),
    "transducer": (80, ""),
    "unit": (8, "uV"),
    "physical_min": (8, -3276.8),
    "physical_max": (8, 3276.7),
    "digital_min": (8, -32768),
    "digital_max": (8, 32767),
    "prefiltering": (80, ""),
    "n_samples": (8, None),
    "reserved": (32, ""),
}


def _pad(value, width):
    raw = value if isinstance(value, bytes) else str(value).encode()
    assert len(raw) <= width
    return raw.ljust(width)


def _edf_bytes(signals, *, bdf=False, notes=None, **fields):
    """Lay out a file by the standard. A signal is its header fields, and `stored`: a row per record."""
    sample_bytes = 3 if bdf else 2
    columns = [
        np.ascontiguousarray(signal["stored"], "<i4")[..., None].view(np.uint8)[..., :sample_bytes]
        for signal in signals
    ]
    if notes:
        width = 6 * (max(map(len, notes)) // 6 + 1)
        padded = np.frombuffer(b"".join(note.ljust(width, b"\0") for note in notes), np.uint8)
        columns.append(padded.reshape(len(notes), -1, sample_bytes))
        signals = [*signals, {"label": "BDF Annotations" if bdf else "EDF Annotations", "unit": ""}]
    fixed = {
        "version": (8, b"\xffBIOSEMI" if bdf else 0),
        "patient": (80, "X X X X"),
        "recording": (80, ""),
        "date": (8, "02.03.21"),
        "time": (8, "22.10.05"),
        "header_bytes": (8, 256 * (1 + len(signals))),
        "kind": (44, ""),
        "n_records": (8, len(columns[0])),
        "record_s": (8, 1),
        "n_signals": (4, len(signals)),
    }
    assert fields.keys() <= fixed.keys()
    header = [_pad(fields.get(name, default), width) for name, (width, default) in fixed.items()]
    for name, (width, default) in SIGNAL_FIELDS.items():
        for signal, column in zip(signals, columns, strict=True):
            header.append(_pad(signal.get(name, column.shape[1] if default is None else default), width))
    return b"".join(header) + np.concatenate(columns, axis=1).tobytes()


@pytest.fixture(scope="session")
def edf_bytes():
    return _edf_bytes


@pytest.fixture
def make_edf(tmp_path):
    def make(signals, name="night.edf", **fields):
        (tmp_path / name).write_bytes(_edf_bytes(signals, **fields))
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def stored():
    """Six records of 50 stored numbers. With the default ranges, each is a tenth of a microvolt."""
    return np.random.default_rng(0).integers(-32768, 32768, (6, 50))

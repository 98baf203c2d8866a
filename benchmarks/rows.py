"""A row of the table that `speed` prints."""

from typing import NamedTuple


class Row(NamedTuple):
    job: str
    seconds: float
    megabytes: float | None = None
    peer: str = ""
    peer_s: float | None = None

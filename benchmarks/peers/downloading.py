"""Downloading a set with urllib, checking each file against its hash."""

import hashlib
from pathlib import Path
from urllib.request import urlopen


def fetch(url, out):
    with urlopen(f"{url}/SHA256SUMS.txt") as response:
        listed = [line.split() for line in response.read().decode().splitlines()]
    for sha256, name in listed:
        path, digest = Path(out, name), hashlib.sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        with urlopen(f"{url}/{name}") as response, path.open("wb") as file:
            while chunk := response.read(1 << 20):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != sha256:
            raise ValueError(f"{name} is damaged.")

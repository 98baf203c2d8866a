"""`fetch` from a server on this machine, so that the client is timed and not a network."""

import hashlib
import os
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.processes import ICTAL, run, run_peer
from benchmarks.rows import Row

SETS = ((1000, 10_000), (20, 40_000_000))


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def copyfile(self, source, _):
        self.connection.sendfile(source)

    def log_message(self, *_):
        pass


def fetching(_, scratch: Path) -> Iterator[Row]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=scratch)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for n_files, n_bytes in SETS:
            _write_set(scratch / f"set{n_files}", n_files, n_bytes)
            url, out = f"http://127.0.0.1:{server.server_port}/set{n_files}", scratch / "fetched"
            ours = run(*ICTAL, "fetch", "chbmit", "--url", url, "--out", out, repeats=2, fresh=out)
            peer_s = min(run_peer("downloading.fetch", url, out / f"peer{at}").seconds for at in range(2))
            job = f"`fetch`, {n_files:,} files of {n_bytes / 1e6:g} MB, on loopback"
            yield Row(job, *ours, "urllib and hashlib, which can't resume", peer_s)
        server.shutdown()


def _write_set(folder: Path, n_files: int, n_bytes: int) -> None:
    content, names = os.urandom(n_bytes), [f"chb01/{number}.edf" for number in range(n_files)]
    (folder / "chb01").mkdir(parents=True)
    (folder / names[0]).write_bytes(content)
    for name in names[1:]:
        (folder / name).hardlink_to(folder / names[0])
    sha256 = hashlib.sha256(content).hexdigest()
    (folder / "SHA256SUMS.txt").write_text("".join(f"{sha256} {name}\n" for name in names))

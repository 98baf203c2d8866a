import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

from ictal.datasets import physionet

SUMMARY = b"""File Name: chb01_01.edf
Number of Seizures in File: 1
Seizure Start Time: 5 seconds
Seizure End Time: 9 seconds
"""
BIG = "chb02/chb02_16+.edf"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, unquote(self.path).removeprefix("/chbmit/1.0.0/")
        first = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.serves_ranges else 0
        server.asked.append((name, first))
        if name in server.dropped:
            return
        if name not in server.files or first >= len(server.files[name]):
            self.send_error(416 if name in server.files else 404)
            return
        body = server.files[name][first:]
        self.send_response(206 if first else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.cuts.pop(0)] if name == BIG and server.cuts else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, make_edf, monkeypatch):
    """A loopback server that stands in for the default host in every test."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {
            "RECORDS": b"chb01/chb01_01.edf\n",
            "chb01/chb01_01.edf": make_edf(tmp_path / "source.edf", 60).read_bytes(),
            "chb01/chb01-summary.txt": SUMMARY,
            BIG: random.Random(0).randbytes(300_000),
        }
        sums = "".join(f"{hashlib.sha256(body).hexdigest()} {name}\n" for name, body in server.files.items())
        server.files["SHA256SUMS.txt"] = sums.encode()
        server.asked, server.cuts, server.dropped, server.serves_ranges = [], [], set(), True
        monkeypatch.setattr(physionet, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def fetch(run_ictal, tmp_path):
    return lambda *options: run_ictal("fetch", "chbmit", "--out", tmp_path / "out", *options)


def test_the_chosen_subjects_are_a_study_and_are_fetched_once(fetch, server, tmp_path, spans_of):
    result = fetch("--subjects", "CHB01")

    assert result.exit_code == 0
    assert "Attribution License" in result.stdout
    assert spans_of(tmp_path / "out") == {"chb01/chb01_01.edf": [(5, 9)]}
    server.asked.clear()
    assert fetch("--subjects", "chb01", "--url", f"{physionet.HOST}/chbmit/1.0.0/").exit_code == 0
    assert server.asked == [("SHA256SUMS.txt", 0)]


@pytest.mark.parametrize("serves_ranges", [True, False])
def test_a_cut_connection_is_taken_up_again(fetch, server, tmp_path, serves_ranges):
    server.cuts, server.serves_ranges = [150_000], serves_ranges

    assert fetch().exit_code == 0
    assert (tmp_path / "out" / BIG).read_bytes() == server.files[BIG]
    assert (server.asked[-1][1] > 100_000) == serves_ranges


def test_the_next_run_resumes_what_kept_breaking_off(fetch, server, tmp_path):
    server.cuts = [150_000, 0, 0, 0]

    assert "keeps breaking off" in fetch().stderr
    assert not (tmp_path / "out" / BIG).exists()
    assert fetch().exit_code == 0
    assert server.asked[-1][1] > 100_000


def test_a_damaged_half_from_an_earlier_run_is_replaced(fetch, server, tmp_path):
    (tmp_path / "out/chb02").mkdir(parents=True)
    (tmp_path / "out/chb02/.chb02_16+.edf.part").write_bytes(bytes(400_000))

    assert fetch().exit_code == 0
    assert (tmp_path / "out" / BIG).read_bytes() == server.files[BIG]


def test_a_wrong_checksum_or_missing_file_fails_alone(fetch, server, tmp_path):
    server.files[BIG] = b"tampered"
    del server.files["RECORDS"]

    result = fetch()

    assert result.exit_code == 1
    assert "404" in result.stderr
    assert "checksum" in result.stderr
    assert list((tmp_path / "out/chb02").iterdir()) == []
    assert (tmp_path / "out/chb01/chb01_01.edf").exists()


def test_a_server_that_hangs_up_ends_the_run_with_one_line(fetch, server):
    server.dropped = {"RECORDS"}

    result = fetch()

    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "can't be reached" in result.stderr


@pytest.mark.parametrize(
    "name", ["../escaped", "chb01/../../escaped", "{tmp}/escaped", "..\\escaped", "C:escaped"]
)
def test_a_listed_path_cannot_leave_the_folder(fetch, server, tmp_path, name):
    server.files["SHA256SUMS.txt"] += f"{'0' * 64} {name.format(tmp=tmp_path)}\n".encode()

    result = fetch()

    assert result.exit_code == 1
    assert "not a plain path" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["source.edf"]


def test_an_unknown_subject_is_a_wrong_call(fetch):
    result = fetch("--subjects", "chb99")

    assert result.exit_code == 2
    assert "chb01, chb02" in result.stderr

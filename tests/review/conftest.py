from datetime import datetime, timedelta

import numpy as np
import pytest

import ictal
from ictal.datasets.reading import open_study
from ictal.detection.result import Detection
from ictal.detection.results import Result, Results
from ictal.outputs.receipts import file_state
from ictal.recordings.writing import write_edf
from ictal.review.api import Api
from ictal.review.desk import Desk
from ictal.review.server import create_app

MIDNIGHT = datetime(2024, 3, 5)
LABELS = ("F7-T7", "F8-T8")


class Ward:
    """A study of noise in `data`, and in `out` what `detect` leaves when it finds the given events."""

    def __init__(self, folder):
        self.data, self.out = folder / "data", folder / "out"

    def record(self, name, *, duration_s=120, at_s=None, seed=0, labels=LABELS):
        """Write `name.edf`, which starts `at_s` after a midnight, or has no date."""
        rng = np.random.default_rng([seed, *name.encode()])
        signal_uv = rng.normal(scale=30, size=(duration_s * 64, len(labels))).clip(-200, 200).T
        # The same range in every file gives the same samples, however long it grows.
        signal_uv[:, :2] = -200, 200
        start = None if at_s is None else MIDNIGHT + timedelta(seconds=at_s)
        write_edf(ictal.Recording.from_array(signal_uv, 64, labels, start=start), self.data / f"{name}.edf")
        return self.data / f"{name}.edf"

    def detect(self, found, **settings):
        """`found` has each recording's events, as (onset_s, end_s) with the most confident first."""
        results = []
        for record in open_study(self.data, with_labels=False).records:
            if (spans := found.get(record.name.removesuffix(".edf"))) is None:
                continue
            events = [
                ictal.Event(
                    onset_s=onset_s,
                    duration_s=end_s - onset_s,
                    confidence=0.9 - rank / 100,
                    channels=tuple(own or LABELS[:1]),
                )
                for rank, (onset_s, end_s, *own) in enumerate(spans)
            ]
            scores = np.zeros(int(record.duration_s), np.float32)
            for event in events:
                scores[int(event.onset_s) : int(event.end_s)] = event.confidence
            detection = Detection(
                events=tuple(sorted(events, key=lambda event: event.onset_s)),
                scores=scores,
                duration_s=record.duration_s,
                start=record.start,
                threshold=0.5,
                channels=record.recording.labels,
            )
            known = {"fingerprint": record.recording.fingerprint(), "files": [file_state(record.path)]}
            results.append(Result.of(record, detection, settings=known | {"found": spans} | settings))
        Results(results).save(self.out)

    def night(self, *spans):
        """Make the study one undated recording with these detections."""
        self.record("P1/night")
        self.detect({"P1/night": spans})

    def window(self, reviewer="A"):
        return Window(create_app(Api(Desk(self.out, reviewer)), token="secret").test_client())

    def labels(self):
        """Return what training would learn, as (kind, onset_s, end_s) by recording."""
        return {
            one.name.removesuffix(".edf"): [
                (e.kind, round(e.onset_s, 2), round(e.end_s, 2)) for e in one.events
            ]
            for one in ictal.read_study(self.data, labels=self.out).labelled
        }


class Window:
    """Makes the page's requests, and like the page knows only what it was last told."""

    def __init__(self, client):
        self.client = client
        self.load()

    def load(self, subject=None, mode="own"):
        query = {"subject": subject or "", "mode": mode, "rescan": 1}
        self.state = self.client.get("/secret/api/state", query_string=query).json
        return self

    @property
    def whereabouts(self):
        stay = self.state["stay"]
        return {"subject": stay["subject"], "layout": stay["layout"], "mode": self.state["mode"]}

    @property
    def listed(self):
        """The events as (status, onset_s, end_s), in order of time."""
        rows = [
            (one["status"], round(one["onset_s"], 2), round(one["end_s"], 2))
            for one in self.state["findings"]
        ]
        return sorted(rows, key=lambda row: row[1:])

    def get(self, path, **query):
        return self.client.get(f"/secret/api/{path}", query_string=self.whereabouts | query)

    def post(self, path, **fields):
        response = self.client.post(f"/secret/api/{path}", json=self.whereabouts | fields)
        if "stay" in response.json:
            self.state = response.json
        return response

    def do(self, path, **fields):
        response = self.post(path, **fields)
        assert response.status_code == 200, response.json
        return response.json

    def shown(self, at_s):
        """Name the event that starts at this time, as a request must."""
        (finding,) = (one for one in self.state["findings"] if round(one["onset_s"], 2) == at_s)
        return {"id": finding["id"], "version": finding["version"]}

    def change(self, at_s, status=None, **fields):
        return self.do("change", **self.shown(at_s), status=status, **fields)

    def retrace(self, way):
        return self.do(way, entry=self.state[way]["entry"])


@pytest.fixture
def ward(tmp_path):
    return Ward(tmp_path)

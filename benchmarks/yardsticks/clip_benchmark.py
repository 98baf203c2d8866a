"""Score a detector on the real clips.

    # CLIPS: chbmit or siena
    python -m benchmarks.yardsticks.clip_benchmark build CLIPS JOINED
    # JOINED may also be onsets or background
    python -m benchmarks.yardsticks.clip_benchmark score JOINED FOUND

Most clips begin at a seizure's onset, with no background for a detector to compare against.
`build` puts up to five minutes of the same person's other seizure-free EEG before each clip,
seizure or not, and marks that lead-in `ignore`. A seizure counts as found where events cover 3 s
of it beyond its first 2 s, so a blip at the splice finds nothing. Read that beside `specificity`,
which an always-on detector fails. FOUND mirrors JOINED's folders and holds
`<stem>_events.tsv` and `<stem>_scores.tsv`, as `ictal detect JOINED --out FOUND --scores` writes
them. Needs numpy, edfio and scikit-learn.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

LEAD_IN_S = 300
MERGE_S = 90
HEADER = "onset\tduration\teventType\tconfidence\tchannels\tdateTime\trecordingDuration\n"


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def beside(edf, suffix):
    return edf.with_name(edf.stem + suffix)


def seizures(path, kind="sz"):
    marked = [r for r in rows(path) if r["eventType"].startswith(kind)]
    return sorted((float(r["onset"]), float(r["onset"]) + float(r["duration"])) for r in marked)


def seconds(spans, n):
    middle = np.arange(n) + 0.5
    mask = np.zeros(n, bool)
    for onset, end in spans:
        mask |= (middle >= onset) & (middle < end)
    return mask


def build(clips, joined):
    import edfio

    for person in sorted(p for p in clips.iterdir() if p.is_dir()):
        loaded = []
        for path in sorted(person.glob("*.edf")):
            edf = edfio.read_edf(path)
            channels = {s.label: s.data for s in edf.signals if s.label.strip("-. ")}
            spans = seizures(beside(path, "_events.tsv"))
            rate = round(edf.signals[0].sampling_frequency)
            quiet = np.repeat(~seconds(spans, round(edf.duration)), rate)
            loaded.append((path, channels, spans, quiet, rate))
        for k, (path, channels, spans, _, rate) in enumerate(loaded):
            others = [o for o in loaded[k + 1 :] + loaded[:k] if channels.keys() <= o[1].keys()]
            signals = []
            for label, clip in channels.items():
                lead = np.concatenate([clip[:0], *(o[1][label][o[3]] for o in others)])
                lead = lead[-LEAD_IN_S * rate :]
                signals.append(edfio.EdfSignal(np.r_[lead, clip], rate, label=label, physical_dimension="uV"))
            lead_s, total_s = len(lead) // rate, (len(lead) + len(clip)) // rate
            out = joined / person.name / path.name
            out.parent.mkdir(parents=True, exist_ok=True)
            edfio.Edf(signals).write(out)
            events = [(a + lead_s, b - a, "sz") for a, b in spans] or [(lead_s, total_s - lead_s, "bckg")]
            events = [(0, lead_s, "ignore")] * (lead_s > 0) + events
            beside(out, "_events.tsv").write_text(
                HEADER
                + "".join(f"{a:.2f}\t{d:.2f}\t{t}\tn/a\tn/a\tn/a\t{total_s:.2f}\n" for a, d, t in events)
            )


def score(joined, found):
    from sklearn.metrics import roc_auc_score

    people = defaultdict(list)
    hits, delays, alarms, free_s = [], [], 0, 0
    for path in sorted(joined.rglob("*.edf")):
        marked = beside(path, "_events.tsv")
        n = int(float(rows(marked)[0]["recordingDuration"]))
        lead_s = int(max((end for _, end in seizures(marked, "ignore")), default=0))
        answer = found / path.relative_to(joined)
        truth, events = seizures(marked), seizures(beside(answer, "_events.tsv"))
        # A second that the detector left unscored counts as its lowest score.
        scores = np.full(n + 1, -1.0)
        for row in rows(beside(answer, "_scores.tsv")):
            if row["probability"] != "n/a":
                scores[min(n, int(float(row["onset"])))] = float(row["probability"])
        people[path.parent].append(np.c_[seconds(truth, n), seconds(events, n), scores[:n]][lead_s:])
        for onset, end in truth:
            inside = [(a, min(b, end) - max(a, onset + 2)) for a, b in events if a < end and b > onset + 2]
            hits.append(sum(covered for _, covered in inside) >= min(3, end - onset - 2) > 0)
            if hits[-1]:
                delays.append(max(0.0, inside[0][0] - onset))
        if not truth:
            late = [(a, b) for a, b in events if b > lead_s]
            alarms += sum(k == 0 or a - late[k - 1][1] >= MERGE_S for k, (a, _) in enumerate(late))
            free_s += n - lead_s
    tables = [np.concatenate(parts) for parts in people.values()]
    everyone = np.concatenate(tables)
    result = {"specificity": 1 - everyone[everyone[:, 0] == 0, 1].mean()}
    if hits:
        result |= {
            "auroc": roc_auc_score(everyone[:, 0], everyone[:, 2]),
            "auroc_per_person": np.mean([roc_auc_score(t[:, 0], t[:, 2]) for t in tables if np.ptp(t[:, 0])]),
            "seizures": len(hits),
            "seizures_found": np.mean(hits),
            "median_onset_delay_s": np.median(delays) if delays else np.nan,
        }
    if free_s:
        result |= {
            "seizure_free_h": free_s / 3600,
            "false_alarms": alarms,
            "false_alarms_per_day": alarms * 86400 / free_s,
        }
    return {name: round(float(value), 3) for name, value in result.items()}


if __name__ == "__main__":
    verb, first, second = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if verb == "build":
        build(first, second)
    else:
        print(json.dumps(score(first, second)))

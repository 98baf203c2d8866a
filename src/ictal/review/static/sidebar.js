// The lists, the counts and the banners.

import { formatClock, formatDay, formatLength, recordingAt } from "./clock.js";
import { offer } from "./screen.js";
import { current, element, input, selectedFinding, view } from "./state.js";

/**
 * @param {number} number
 * @param {string} noun
 */
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** @param {Finding} finding */
const isSuggestion = ({ status }) => status === "suggestion";

/** @param {string[]} cells */
export function tableRow(cells) {
  const row = document.createElement("tr");
  for (const text of cells) row.insertCell().textContent = text;
  return row;
}

/** @param {State} state */
export function describeProgress({ subjects, mode, findings }) {
  /** @type {Exclude<keyof Subject, "name">[]} */
  const fields = ["n_events", "n_open", "n_unsure", "n_problems", "n_unread"];
  const [n_events, n_open, n_unsure, n_problems, n_unread] = fields.map((field) =>
    subjects.reduce((sum, one) => sum + one[field], 0),
  );
  const noun = mode === "compare" ? "disagreement" : "event";
  const sentences = [];
  if (n_open) sentences.push(`${n_open} of ${count(n_events, noun)} left in the study.`);
  if (n_unread) sentences.push(`${count(n_unread, "recording")} left to read. Press D at the end of each.`);
  if (!n_open && !n_unread) {
    if (!n_events) sentences.push(`The study has no ${noun}s.`);
    else if (n_problems) sentences.push(`Every ${noun} that can be shown is decided.`);
    else sentences.push(mode === "compare" ? "Every disagreement is settled." : "Every event is decided.");
  }
  if (n_unsure) sentences.push(`${n_unsure} unsure.`);
  if (n_problems) sentences.push(`${count(n_problems, "recording")} can't be opened.`);
  const n_suggestions = findings.filter(isSuggestion).length;
  if (n_suggestions) sentences.push(`The list also has ${count(n_suggestions, "suggestion")}.`);
  const isDone = n_events > 0 && n_open + n_unread + n_problems === 0;
  return { text: sentences.join(" "), share: (n_events - n_open) / (n_events + n_unread || 1), isDone };
}

/** @param {Subject} subject */
function describeSubject({ name, n_events, n_open, n_problems, n_unread }) {
  const left = [
    n_open && `${n_open} left`,
    n_unread && `${n_unread} to read`,
    n_problems && `${n_problems} can't be opened`,
  ];
  return `${name} (${left.filter(Boolean).join(", ") || (n_events ? "all decided" : "no events")})`;
}

/**
 * @param {Recording} recording
 * @param {Finding[]} findings that have a part in it
 */
function describeRecording({ name, problem, is_reviewed }, findings) {
  const n_open = findings.filter(({ is_open }) => is_open).length;
  if (problem) return `${name} (can't be opened)`;
  if (n_open) return `${name} (${n_open} left)`;
  return `${name} (${is_reviewed ? "reviewed" : findings.length ? "all decided" : "no events"})`;
}

/**
 * @param {Stay} stay
 * @param {Finding} finding
 */
function describeFinding(stay, finding) {
  const times = (/** @type {Span} */ span) =>
    `${formatClock(stay, span.onset_s)} to ${formatClock(stay, span.end_s)}`;
  const decided = finding.time && `${finding.reviewer}, ${finding.time.slice(0, 16).replace("T", " ")}`;
  if (finding.opinions.length) {
    return [
      ...finding.opinions.map((one) => `${one.reviewer}: ${one.status}, ${times(one)} ${one.label}`),
      ...finding.missed_by.map((reviewer) => `${reviewer}: marked nothing here`),
      finding.is_settled && `Settled by ${decided}`,
    ];
  }
  const onset = finding.side === "unclear" ? "" : ` (${finding.side} onset)`;
  return [
    `${times(finding)}${finding.is_prolonged ? ", over 5 min" : ""}`,
    finding.is_added ? "added" : `${finding.channels.join(", ")}${onset}`,
    decided,
  ];
}

/**
 * @param {Stay} stay
 * @param {Finding} finding
 */
function findingRow(stay, finding) {
  const start = `${formatDay(stay, finding.onset_s)} ${formatClock(stay, finding.onset_s)}`;
  const length = `${formatLength(finding.end_s - finding.onset_s)}${finding.is_prolonged ? " !" : ""}`;
  const confidence = finding.is_added ? "added" : (finding.confidence?.toFixed(2) ?? "");
  const status = finding.is_open && finding.status === "accepted" ? "differs" : finding.status;
  const row = tableRow([start, length, confidence, status]);
  row.className = finding.is_open && finding.opinions.length ? "disputed" : finding.status;
  row.title = `${recordingAt(stay, finding.onset_s).name}${finding.is_prolonged ? ", over 5 min" : ""}`;
  row.dataset.id = finding.id;
  return row;
}

/** Shows what depends on the page's position and on the selected event. */
export function showSelection() {
  const { stay } = current();
  const selected = selectedFinding();
  const [before, after] = [
    document.querySelector("#events [aria-selected=true]"),
    selected && document.querySelector(`#events [data-id="${CSS.escape(selected.id)}"]`),
  ];
  if (before !== after) {
    before?.removeAttribute("aria-selected");
    after?.setAttribute("aria-selected", "true");
    after?.scrollIntoView({ block: "nearest" });
  }
  input("decision").disabled = !selected;
  if (document.activeElement !== input("label")) input("label").value = selected?.label ?? "";
  element("details").textContent = selected ? describeFinding(stay, selected).filter(Boolean).join("\n") : "";

  const recording = recordingAt(stay, view.cursor_s);
  input("recording").value = `${stay.recordings.indexOf(recording)}`;
  input("reviewed").checked = recording.is_reviewed;
  Object.assign(element("missing"), { textContent: recording.problem, hidden: !recording.problem });
  // Decisions that were set aside are pointed out wherever in the stay they are.
  const changed = recording.n_set_aside ? recording : stay.recordings.find(({ n_set_aside }) => n_set_aside);
  element("set-aside").hidden = !changed;
  element("adopt").hidden = changed !== recording || Boolean(recording.problem);
  element("set-aside-text").textContent = changed
    ? `${changed.name} is not the signal that was reviewed under this name, so ${count(changed.n_set_aside, "decision")} ${changed.n_set_aside === 1 ? "is" : "are"} set aside.`
    : "";
}

/** Shows a new state from the server. */
export function showState() {
  const state = current();
  const { stay, findings, subjects, mode } = state;
  const { text, share, isDone } = describeProgress(state);
  element("reviewer").textContent = state.reviewer;
  Object.assign(element("progress"), { textContent: text, className: isDone ? "done" : "" });
  element("bar").setAttribute("value", `${share}`);
  element("others").hidden = !state.others.length;
  element("others-text").textContent =
    mode === "compare"
      ? "A verdict here settles it."
      : `Hidden: the decisions of ${state.others.join(", ")}.`;
  element("compare-text").textContent = mode === "compare" ? "My review" : "Compare";
  element("similar-text").textContent = mode === "similar" ? "Stop finding more" : "Find more like this";
  element("save-model").hidden = mode !== "similar";

  offer(
    "subject",
    subjects.map((subject) => [describeSubject(subject), subject.name]),
    stay.subject,
  );
  /** @type {Finding[][]} */
  const within = stay.recordings.map(() => []);
  for (const finding of findings.filter((one) => !isSuggestion(one)))
    for (const index of finding.recordings) within[index].push(finding);
  offer(
    "recording",
    stay.recordings.map((one, index) => [describeRecording(one, within[index]), `${index}`]),
    "",
  );
  element("events").replaceChildren(...findings.map((finding) => findingRow(stay, finding)));
  const labels = new Set(findings.map(({ label }) => label).filter(Boolean));
  element("labels").replaceChildren(...[...labels].map((label) => new Option(label)));
  for (const [id, step] of Object.entries({ undo: state.undo, redo: state.redo })) {
    Object.assign(element(id), { disabled: !step, title: step?.text ?? "" });
  }
  showSelection();
}

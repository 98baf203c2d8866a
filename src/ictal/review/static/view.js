// What is on the screen: the open recording, its findings, and the page of EEG.

import { formatClock, formatElapsed } from "./clock.js";
import { drawOverview, drawTraces } from "./draw.js";

export const element = (id) => document.getElementById(id);
export const pageLength = () => Number(element("length").value);
export const selectedFinding = () => view.findings.find((finding) => finding.id === view.selectedId);

export const view = {
  listed: [], // every recording of the folder, most confident first
  recording: null,
  findings: [], // most confident first
  selectedId: null,
  dragged: null, // a finding as the pointer has it, before it is saved
  start_s: 0,
  cursor_s: 0,
  page: null, // the page that has arrived, which may lag behind `start_s`
};

export async function request(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Run ictal review again, and open the address it prints.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// A lost decision has a banner of its own, which stays until another is saved: the next key must not hide it.
export function showProblem(error, banner = "problem") {
  Object.assign(element(banner), { textContent: error?.message ?? "", hidden: !error });
}

export function tableRow(cells) {
  const row = document.createElement("tr");
  for (const text of cells) row.insertCell().textContent = text;
  return row;
}

export function paint() {
  const { dragged, recording, page, cursor_s } = view;
  const findings = dragged ? [...view.findings.filter(({ id }) => id !== dragged.id), dragged] : view.findings;
  const spacing_uv = Number(element("gain").value);
  const scene = { recording, page, findings, cursor_s, spacing_uv, selected: dragged ?? selectedFinding() };
  drawTraces(element("traces"), scene);
  drawOverview(element("overview"), scene);
  element("position").textContent = recording
    ? `Cursor ${formatClock(recording, cursor_s)}, elapsed ${formatElapsed(cursor_s)} (${cursor_s.toFixed(1)} s) of ${formatElapsed(recording.duration_s)}`
    : "";
}

function decodeFloats(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Float32Array(bytes.buffer);
}

function pagePath() {
  if (!view.recording) return null;
  const query = new URLSearchParams({
    start_s: view.start_s,
    length_s: pageLength(),
    montage: element("montage").value,
    low_hz: element("low").value,
    high_hz: element("high").value,
    notch_hz: element("notch").value,
    n_columns: Math.round(element("paper").clientWidth * devicePixelRatio),
  });
  return `recordings/${view.recording.index}/page?${query}`;
}

// One request runs at a time, and then the latest wish, so that a key held down builds no backlog.
export async function loadPage() {
  const [canvas, path] = [element("traces"), pagePath()];
  if (canvas.ariaBusy === "true" || !path) return;
  canvas.ariaBusy = "true";
  const recording = view.recording;
  const page = await request(path).catch(showProblem);
  if (recording === view.recording) {
    for (const trace of page?.traces ?? []) trace.values = decodeFloats(trace.values);
    if (page && !element("gain").value) element("gain").value = page.spacing_uv;
    view.page = page;
    paint();
  }
  canvas.ariaBusy = "false";
  if (path !== pagePath() || recording !== view.recording) loadPage();
}

export function turnTo(start_s, cursor_s = view.cursor_s + start_s - view.start_s) {
  const { duration_s } = view.recording;
  view.start_s = Math.max(0, Math.min(start_s, Math.ceil(duration_s - pageLength())));
  view.cursor_s = Math.max(view.start_s, Math.min(cursor_s, view.start_s + pageLength(), duration_s));
  loadPage();
}

// Puts a time three tenths into the page, so that what led up to it shows.
export function showTime(time_s) {
  turnTo(Math.round(time_s - 0.3 * pageLength()), time_s);
}

function describeListed({ name, error, counts, reviewed }) {
  if (error) return `${name} (can't be opened)`;
  if (counts.undecided) return `${name} (${counts.undecided} undecided)`;
  if (reviewed) return `${name} (reviewed)`;
  return `${name} (${counts.accepted + counts.rejected ? "all decided" : "no detections"})`;
}

export function showRecordings(index) {
  element("recording").replaceChildren(...view.listed.map((listed) => new Option(describeListed(listed), listed.index)));
  element("recording").value = index;
}

function describeFinding(finding) {
  const [from, to] = [finding.onset_s, finding.end_s].map((time_s) => formatClock(view.recording, time_s));
  const origin = finding.is_added ? "added" : finding.channels.join(", ");
  const decided = finding.reviewer && `${finding.reviewer}, ${finding.time.slice(0, 16).replace("T", " ")}`;
  return [`${from} to ${to}`, origin, decided].filter(Boolean).join("\n");
}

export function showFindings() {
  const selected = selectedFinding();
  const rows = view.findings.map((finding) => {
    const length = `${(finding.end_s - finding.onset_s).toFixed(1)} s`;
    const confidence = finding.is_added ? "added" : (finding.confidence?.toFixed(2) ?? "");
    const row = tableRow([formatClock(view.recording, finding.onset_s), length, confidence, finding.status]);
    Object.assign(row, { className: finding.status, ariaSelected: String(finding === selected) });
    row.dataset.id = finding.id;
    return row;
  });
  element("events").replaceChildren(...rows);
  rows[view.findings.indexOf(selected)]?.scrollIntoView({ block: "nearest" });
  element("decision").disabled = !selected;
  if (document.activeElement !== element("label")) element("label").value = selected?.label ?? "";
  element("details").textContent = selected ? describeFinding(selected) : "";
  const labels = new Set(view.findings.map((finding) => finding.label).filter(Boolean));
  element("labels").replaceChildren(...[...labels].map((label) => new Option(label)));
  paint();
}

export function showReview(review) {
  const { accepted, rejected, undecided } = review.counts;
  Object.assign(view.listed.find(({ index }) => index === view.recording.index), { error: null, counts: review.counts, reviewed: review.reviewed });
  view.findings = review.findings;
  view.selectedId = review.changed ?? view.selectedId;
  element("summary").textContent = view.findings.length
    ? `${undecided} undecided, ${accepted} accepted, ${rejected} rejected`
    : "No detections. Page through the EEG, and add any seizure that was missed.";
  element("reviewed").checked = review.reviewed;
  element("undo").disabled = !review.can_undo;
  showRecordings(view.recording.index);
  showFindings();
}

export function selectFinding(finding) {
  view.selectedId = finding?.id;
  showTime(finding?.onset_s ?? 0);
  showFindings();
}

export async function openRecording(index) {
  Object.assign(view, { recording: null, findings: [], page: null });
  element("summary").textContent = element("status").textContent = "";
  showRecordings(index);
  showFindings();
  const { review, ...recording } = await request(`recordings/${index}`);
  view.recording = { ...recording, index };
  history.replaceState(null, "", `#${index}`);
  element("time-heading").textContent = recording.clock_s === null ? "Elapsed" : "Start";
  element("montage").replaceChildren(...recording.montages.map((name) => new Option(name)));
  element("gain").replaceChildren(...recording.spacings_uv.map((spacing) => new Option(`${spacing} µV/row`, spacing)));
  element("gain").value = ""; // until the first page suggests one
  showReview(review);
  selectFinding(view.findings.find(({ status }) => status === "undecided") ?? view.findings[0]);
}

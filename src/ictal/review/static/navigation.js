// Where the reviewer is: the subject, the page, the trends' zoom and the selected event.

import { recordingAt } from "./clock.js";
import { LEAD, refresh } from "./screen.js";
import { showSelection, showState } from "./sidebar.js";
import { current, get, isOnPage, list, pageLength, say, selectedFinding, view } from "./state.js";

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** Keys act on the selected event, so one that has left the page gives way to one that is on it. */
function selectVisible() {
  const selected = selectedFinding();
  if (selected && isOnPage(selected)) return;
  const distance = (/** @type {Span} */ span) =>
    Math.max(span.onset_s - view.cursor_s, view.cursor_s - span.end_s);
  const [nearest] = current()
    .findings.filter(isOnPage)
    .sort((a, b) => distance(a) - distance(b));
  if (nearest) view.selectedId = nearest.id;
}

/**
 * Zooms the trends to a length, keeping `anchor_s` at the same `share` of their width.
 * @param {number} length_s
 * @param {number} anchor_s
 * @param {number} share
 */
export function zoomTo(length_s, anchor_s, share = 0.5) {
  const { duration_s } = current().stay;
  const shown_s = Math.min(Math.max(length_s, pageLength()), duration_s);
  const onset_s = clamp(anchor_s - share * shown_s, 0, duration_s - shown_s);
  view.zoom = { onset_s, end_s: onset_s + shown_s };
  refresh();
}

export const zoomLength = () => view.zoom.end_s - view.zoom.onset_s;

/**
 * @param {number} start_s
 * @param {number} cursor_s
 */
export function turnTo(start_s, cursor_s = view.cursor_s + start_s - view.start_s) {
  const { duration_s } = current().stay;
  view.start_s = clamp(start_s, 0, Math.ceil(duration_s - pageLength()));
  view.cursor_s = clamp(cursor_s, view.start_s, Math.min(view.start_s + pageLength(), duration_s));
  selectVisible();
  showSelection();
  if (view.cursor_s < view.zoom.onset_s || view.cursor_s > view.zoom.end_s)
    zoomTo(zoomLength(), view.cursor_s);
  else refresh();
}

/**
 * Turns a page, passing over a gap between recordings.
 * @param {1 | -1} by
 */
export function turnPage(by) {
  const { recordings } = current().stay;
  const start_s = view.start_s + by * pageLength();
  const ahead = recordings.find((one) => one.offset_s + one.duration_s > start_s);
  const behind = recordings.findLast((one) => one.offset_s < start_s + pageLength());
  if (by > 0 && ahead && ahead.offset_s >= start_s + pageLength()) return turnTo(ahead.offset_s);
  if (by < 0 && behind && behind.offset_s + behind.duration_s <= start_s) {
    return turnTo(behind.offset_s + behind.duration_s - pageLength());
  }
  turnTo(start_s);
}

/** @param {number} time_s */
export function showTime(time_s) {
  turnTo(Math.round(time_s - LEAD * pageLength()), time_s);
}

/** @param {Finding | undefined} finding */
export function selectFinding(finding) {
  view.selectedId = finding?.id ?? null;
  showTime(finding?.onset_s ?? 0);
}

/**
 * Opens a recording of the stay at its first event that is left to decide.
 * @param {Recording} recording
 */
export function openRecording(recording) {
  const { stay, findings } = current();
  const own = findings.filter(({ onset_s }) => recordingAt(stay, onset_s) === recording);
  if (own.length) return selectFinding(own.find(({ is_open }) => is_open) ?? own[0]);
  view.selectedId = null;
  turnTo(recording.offset_s, recording.offset_s);
}

/**
 * Takes in a state from the server, and stays at the same EEG if the subject is the same.
 * @param {State} state
 */
export function takeIn(state) {
  const before = view.state?.stay;
  const { stay, findings, changed } = state;
  // Beside an example, the page is half as wide. Half as long keeps the waves' usual shape.
  const [wasBeside, isBeside] = [view.state, state].map((one) => one?.mode === "similar");
  if (wasBeside !== isBeside && pageLength() === (isBeside ? 10 : 5))
    list("length").value = isBeside ? "5" : "10";
  view.state = state;
  if (changed) view.selectedId = changed.id;
  history.replaceState(null, "", `#${encodeURIComponent(stay.subject)}`);
  if (before?.layout !== stay.layout) view.zoom = { onset_s: 0, end_s: stay.duration_s };
  if (state.notice) say(state.notice);
  showState();
  if (before?.subject !== stay.subject) {
    list("gain").value = ""; // until the first page suggests one
    return selectFinding(
      changed ? selectedFinding() : (findings.find(({ is_open }) => is_open) ?? findings[0]),
    );
  }
  const was = recordingAt(before, view.cursor_s);
  const shift_s = (stay.recordings.find(({ name }) => name === was.name) ?? was).offset_s - was.offset_s;
  turnTo(view.start_s + shift_s);
}

/**
 * Reads a subject afresh. With `rescan`, the rest of the study is read too.
 * @param {{ subject?: string, mode?: Mode, rescan?: boolean }} wish
 */
export async function load({ subject = current().stay.subject, mode, rescan = false } = {}) {
  takeIn(await get("state", { subject, mode: mode ?? view.state?.mode ?? "own", rescan: Number(rescan) }));
}

// What a reviewer can do to the study. Each action runs in its turn, and is on the disk before it is shown.

import { recordingAt } from "./clock.js";
import { load, openRecording, selectFinding, showTime, takeIn } from "./navigation.js";
import { describeProgress, showSelection } from "./sidebar.js";
import {
  current,
  get,
  isOnPage,
  list,
  Outdated,
  post,
  say,
  selectedFinding,
  showProblem,
  view,
} from "./state.js";

const NEW_EVENT_S = 10;
const PROGRESS_MS = 1000;

let queue = Promise.resolve();
let n_surprises = 0;

/**
 * Runs commands in order, so that quick typing acts on the event that the keys before it selected or added.
 * Keys that were typed ahead of a refusal or of a search's result were meant for another view, and are dropped.
 * @param {() => unknown} command
 */
export function run(command) {
  const seen = n_surprises;
  document.body.ariaBusy = "true";
  const turn = queue
    .then(() => {
      if (seen !== n_surprises) return;
      showProblem(null);
      return command();
    })
    .catch(showProblem)
    .then(() => {
      document.body.ariaBusy = String(queue !== turn);
    });
  queue = turn;
}

/**
 * @param {string} path
 * @param {object} fields
 * @returns {Promise<boolean>} whether it was saved
 */
async function save(path, fields) {
  try {
    const state = await post(path, fields);
    say(`Saved as ${state.reviewer} at ${new Date().toTimeString().slice(0, 8)}`);
    showProblem(null, "unsaved");
    takeIn(state);
    return true;
  } catch (error) {
    say("");
    showProblem(new Error(`Not saved. ${/** @type {Error} */ (error).message}`), "unsaved");
    if (error instanceof Outdated) {
      await load();
      n_surprises++;
    }
    showSelection();
    return false;
  }
}

/**
 * @param {Partial<Opinion>} fields
 * @param {string | null} id
 */
export function change(fields, id = view.selectedId) {
  const finding = current().findings.find((one) => one.id === id);
  if (!finding) throw new Error("No event is selected. Press Space for the next, or N to add one.");
  return save("change", { id, version: finding.version, ...fields });
}

/**
 * Gives a verdict or a type, but never to an event that can't be seen.
 * @param {Partial<Opinion>} fields
 */
export function decide(fields) {
  const finding = selectedFinding();
  if (!finding || isOnPage(finding)) return change(fields);
  selectFinding(finding);
  showProblem(
    new Error("Not saved. The selected event was off the page. Here it is: decide again."),
    "unsaved",
  );
}

/** @param {Span} span */
export function add(span = { onset_s: view.cursor_s, end_s: view.cursor_s + NEW_EVENT_S }) {
  return save("add", span);
}

/** @param {"undo" | "redo"} way */
export async function retrace(way) {
  if (!current()[way]) await load();
  else if (await save(way, { entry: current()[way]?.entry })) {
    const { changed } = current();
    const finding = selectedFinding();
    if (changed && !(finding && isOnPage(finding))) showTime(changed.at_s);
    return;
  }
  if (!current()[way]) say(`You have nothing to ${way}.`);
}

const recordingHere = () => recordingAt(current().stay, view.cursor_s);

export const markRecording = (reviewed = !recordingHere().is_reviewed) =>
  save("mark", { recording: recordingHere().name, reviewed });
export const markStay = () => save("mark", { reviewed: true });
export const keepSetAside = () => save("adopt", { recording: recordingHere().name });

/** Selects the next open event of this subject, and tells whether there was one. */
function selectOpen() {
  const { findings, mode } = current();
  // Each decision ranks similar events anew, so there the best is always at the top.
  const selected = selectedFinding();
  const after = selected && (mode !== "similar" || selected.is_open) ? findings.indexOf(selected) + 1 : 0;
  const finding = [...findings.slice(after), ...findings.slice(0, after)].find(({ is_open }) => is_open);
  if (finding) selectFinding(finding);
  return Boolean(finding);
}

export async function nextOpen() {
  // Another tab, another reviewer or another `detect` may have changed what is left.
  const meant = view.selectedId;
  await load();
  view.selectedId = meant;
  if (selectOpen()) return;
  if (current().mode === "similar") return say("Nothing else is like the accepted seizures.");
  for (const rescan of [false, true]) {
    if (rescan) await load({ rescan });
    for (const { name } of current().subjects.filter(({ n_open }) => n_open)) {
      await load({ subject: name });
      const finding = current().findings.find(({ is_open }) => is_open);
      if (finding) return selectFinding(finding);
    }
  }
  say(describeProgress(current()).text);
}

/** @param {1 | -1} by */
export async function stepRecording(by) {
  const { stay, subjects } = current();
  const recording = stay.recordings[stay.recordings.indexOf(recordingHere()) + by];
  const subject = subjects[subjects.findIndex(({ name }) => name === stay.subject) + by];
  if (recording) return openRecording(recording);
  if (!subject) return;
  await load({ subject: subject.name });
  const { recordings } = current().stay;
  openRecording(recordings[by > 0 ? 0 : recordings.length - 1]);
}

export async function toggleCompare() {
  await load({ mode: current().mode === "compare" ? "own" : "compare", rescan: true });
  view.selectedId = null;
  if (!selectOpen()) await nextOpen();
}

export async function toggleSimilar() {
  if (current().mode === "similar") return load({ mode: "own" });
  if (!current().findings.some(({ status }) => status === "accepted")) {
    throw new Error("To find more like it, first accept or add a seizure of this subject.");
  }
  let isReading = true;
  const showProgress = async () => {
    const { share } = await get("search_progress", {});
    if (isReading) say(`Reading this subject's EEG: ${Math.round(100 * share)} %`);
  };
  const timer = setInterval(() => showProgress().catch(showProblem), PROGRESS_MS);
  say("Reading this subject's EEG…");
  const state = await post("search", {}).finally(() => {
    isReading = false;
    clearInterval(timer);
    say("");
    n_surprises++;
  });
  takeIn(state);
  view.selectedId = null;
  if (!selectOpen()) say("Nothing else is like the accepted seizures.");
}

export async function saveModel() {
  say(`Wrote ${(await post("save_model", {})).path}`);
}

/** @param {boolean} isWholeStudy */
export async function exportEvents(isWholeStudy) {
  const recording = isWholeStudy ? null : recordingHere().name;
  say(`Wrote ${(await post("export", { kind: list("export-kind").value, recording })).path}`);
}

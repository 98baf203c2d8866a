// Every command, with its keys. The help lists them in this order.

import {
  add,
  change,
  decide,
  exportEvents,
  keepSetAside,
  markRecording,
  markStay,
  nextOpen,
  retrace,
  saveModel,
  stepRecording,
  toggleCompare,
  toggleSimilar,
} from "./actions.js";
import { selectFinding, showTime, turnPage, turnTo, zoomLength, zoomTo } from "./navigation.js";
import { refresh } from "./screen.js";
import { current, element, input, list, pageLength, selectedFinding, view } from "./state.js";

/** @typedef {{ keys?: string[], help?: string, act?: () => unknown, focus?: string }} Command */

const ZOOM_STEP = 3;
const CURSOR_STEP = 0.02;

/**
 * Applies the display setting that a drop-down list holds.
 * @param {string} id
 */
export function applySetting(id) {
  if (id === "montage") view.montage = list(id).value;
  if (id === "length") showTime(view.cursor_s);
  else refresh();
}

/**
 * Steps a drop-down list, stopping at its ends unless it `wraps`.
 * @param {string} id
 * @param {number} by
 */
function step(id, by, wraps = false) {
  const { selectedIndex, length } = list(id);
  list(id).selectedIndex = wraps
    ? (selectedIndex + by) % length
    : Math.max(0, Math.min(selectedIndex + by, length - 1));
  applySetting(id);
}

/** @param {number} by */
function stepFinding(by) {
  const { findings } = current();
  const next = findings[findings.findIndex(({ id }) => id === view.selectedId) + by];
  if (next) selectFinding(next);
}

/** @param {number} pages */
function moveCursor(pages) {
  const cursor_s = view.cursor_s + pages * pageLength();
  const isOffPage = cursor_s < view.start_s || cursor_s > view.start_s + pageLength();
  turnTo(view.start_s + (isOffPage ? Math.sign(pages) * Math.ceil(pageLength() / 2) : 0), cursor_s);
}

/** @type {Record<string, Command>} */
export const commands = {
  nextOpen: { keys: ["Space"], help: "Next event that is left in the study", act: nextOpen },
  accept: { keys: ["A"], help: "Accept", act: () => decide({ status: "accepted" }) },
  reject: { keys: ["R"], help: "Reject", act: () => decide({ status: "rejected" }) },
  unsure: { keys: ["U"], help: "Unsure", act: () => decide({ status: "unsure" }) },
  label: { keys: ["T"], help: "Type or grade, then Enter", focus: "label" },
  add: { keys: ["N"], help: "Add a seizure at the cursor", act: add },
  setOnset: {
    keys: ["S"],
    help: "Start the event at the cursor",
    act: () => change({ onset_s: view.cursor_s }),
  },
  setEnd: { keys: ["E"], help: "End the event at the cursor", act: () => change({ end_s: view.cursor_s }) },
  undo: { keys: ["Z", "Ctrl+Z"], help: "Undo", act: () => retrace("undo") },
  redo: { keys: ["Y", "Shift+Z", "Ctrl+Y", "Ctrl+Shift+Z"], help: "Redo", act: () => retrace("redo") },
  similar: { keys: ["W"], help: "Find more like this", act: toggleSimilar },
  compare: { keys: ["C"], help: "Compare with other reviewers", act: toggleCompare },
  mark: { keys: ["D"], help: "Mark the recording as reviewed", act: markRecording },
  markStay: { keys: ["Shift+D"], help: "Mark all the subject's recordings", act: markStay },
  exportRecording: { keys: ["X"], help: "Export the recording", act: () => exportEvents(false) },
  exportStudy: { keys: ["Shift+X"], help: "Export the whole study", act: () => exportEvents(true) },
  nextEvent: { keys: ["J"], help: "Next event in the list", act: () => stepFinding(1) },
  previousEvent: { keys: ["K"], help: "Previous event in the list", act: () => stepFinding(-1) },
  toOnset: {
    keys: ["I"],
    help: "Show the event's start",
    act: () => showTime(selectedFinding()?.onset_s ?? view.cursor_s),
  },
  toEnd: {
    keys: ["O"],
    help: "Show the event's end",
    act: () => showTime(selectedFinding()?.end_s ?? view.cursor_s),
  },
  nextRecording: { keys: ["PageDown"], help: "Next recording", act: () => stepRecording(1) },
  previousRecording: { keys: ["PageUp"], help: "Previous recording", act: () => stepRecording(-1) },
  previousPage: { keys: ["←"], help: "Previous page", act: () => turnPage(-1) },
  nextPage: { keys: ["→"], help: "Next page", act: () => turnPage(1) },
  secondBack: { keys: ["Shift+←"], help: "One second back", act: () => turnTo(view.start_s - 1) },
  secondOn: { keys: ["Shift+→"], help: "One second on", act: () => turnTo(view.start_s + 1) },
  first: { keys: ["Home"], help: "First page", act: () => showTime(0) },
  last: { keys: ["End"], help: "Last page", act: () => showTime(current().stay.duration_s) },
  goTo: { keys: ["G"], help: "Go to a time", focus: "goto" },
  cursorBack: { keys: [","], help: "Cursor back", act: () => moveCursor(-CURSOR_STEP) },
  cursorOn: { keys: ["."], help: "Cursor on", act: () => moveCursor(CURSOR_STEP) },
  zoomIn: {
    keys: ["]"],
    help: "Zoom the trends in",
    act: () => zoomTo(zoomLength() / ZOOM_STEP, view.cursor_s),
  },
  zoomOut: {
    keys: ["["],
    help: "Zoom the trends out",
    act: () => zoomTo(zoomLength() * ZOOM_STEP, view.cursor_s),
  },
  zoomAll: { keys: ["0"], help: "Show the whole stay", act: () => zoomTo(Infinity, 0) },
  trends: { keys: ["V"], help: "Show or hide the EEG's trends", act: () => input("eeg-trends").click() },
  larger: { keys: ["↑"], help: "Larger traces", act: () => step("gain", -1) },
  smaller: { keys: ["↓"], help: "Smaller traces", act: () => step("gain", 1) },
  shorter: { keys: ["+", "="], help: "Shorter page", act: () => step("length", -1) },
  longer: { keys: ["-"], help: "Longer page", act: () => step("length", 1) },
  montage: { keys: ["M"], help: "Next montage", act: () => step("montage", 1, true) },
  low: { keys: ["L"], help: "Next low-frequency filter", act: () => step("low", 1, true) },
  high: { keys: ["H"], help: "Next high-frequency filter", act: () => step("high", 1, true) },
  notch: { keys: ["F"], help: "Next notch filter", act: () => step("notch", 1, true) },
  help: {
    keys: ["?"],
    help: "This list",
    act: () => /** @type {HTMLDialogElement} */ (element("help")).showModal(),
  },
  keepSetAside: { act: keepSetAside },
  saveModel: { act: saveModel },
};

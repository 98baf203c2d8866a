// Connects the keyboard and the controls to the commands, and opens the study.

import { decide, markRecording, run } from "./actions.js";
import { parseTime } from "./clock.js";
import { applySetting, commands } from "./commands.js";
import { load, openRecording, selectFinding, showTime } from "./navigation.js";
import { listenToTraces, listenToTrends, releaseFocus } from "./pointer.js";
import { refresh } from "./screen.js";
import { tableRow } from "./sidebar.js";
import { canvas, current, element, input, selectedFinding, view } from "./state.js";

/** @type {Record<string, string>} */
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };

/** A control keeps Space and the arrows only for someone who is moving through the page with Tab. */
let isTabbing = false;

/** @param {KeyboardEvent} event */
function keyName({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  // Shift and Alt may be how a keyboard types a sign such as ? or [.
  const isSign = /^[^A-Z←→↑↓]$/.test(name);
  if (isSign && (altKey || !(ctrlKey || metaKey))) return name;
  return `${altKey ? "Alt+" : ""}${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

/** @param {import("./commands.js").Command} command */
function start({ act, focus }) {
  if (act) run(act);
  // Focus moves at once: the next keys are text, and must not be taken for commands.
  if (focus) input(focus).focus();
  if (focus) input(focus).select();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLInputElement} */ (event.target);
  if (element("help").hasAttribute("open")) {
    // Its Close button keeps the focus for a moment after it has closed, and must not take the next Space.
    isTabbing = false;
    return;
  }
  if (event.key === "Tab") isTabbing = true;
  if (target.matches("#label, #goto")) {
    if (event.key === "Escape") target.value = target.id === "label" ? (selectedFinding()?.label ?? "") : "";
    if (event.key === "Escape" || event.key === "Enter") target.blur();
    return;
  }
  const name = keyName(event);
  const keepsKey =
    name === "Space"
      ? target.matches("button, input")
      : target.matches("select, #paper") && /^[↑↓]$/.test(name);
  const command = Object.values(commands).find(({ keys }) => keys?.includes(name));
  if (!command || (isTabbing && keepsKey)) return;
  event.preventDefault();
  releaseFocus();
  start(command);
}

/** @param {string} text */
function goTo(text) {
  const time_s = parseTime(current().stay, text, view.cursor_s);
  if (time_s === undefined) {
    throw new Error(
      `Nothing was recorded at "${text}". Type 22:15, 2024-03-05 22:15:30, or seconds from the recording's start.`,
    );
  }
  showTime(time_s);
}

/** @param {Event} event */
function onChange(event) {
  const control = /** @type {HTMLInputElement} */ (event.target);
  const { id, value, checked } = control;
  if (id === "goto") control.value = "";
  /** @type {Record<string, () => unknown>} */
  const special = {
    subject: () => load({ subject: value }),
    recording: () => openRecording(current().stay.recordings[Number(value)]),
    reviewed: () => markRecording(checked),
    label: () => decide({ label: value }),
    goto: () => goTo(value.trim()),
  };
  if (id in special) run(special[id]);
  else if (view.state) applySetting(id);
}

document.addEventListener("keydown", onKey);
document.addEventListener("change", onChange);
document.addEventListener("pointerdown", () => {
  isTabbing = false;
});
for (const button of document.querySelectorAll("button")) {
  const { command } = button.dataset;
  if (!command) continue;
  button.addEventListener("click", ({ detail }) => {
    // Closing the help gives the focus back to its button, where Space would open it again.
    if (detail || command === "help") button.blur();
    // The second click of a double click must not switch a mode back, or pass over an event.
    if (detail < 2 || "repeats" in button.dataset) start(commands[command]);
  });
}
element("events").addEventListener("pointerdown", ({ target }) => {
  const id = /** @type {HTMLElement} */ (target).closest("tr")?.dataset.id;
  releaseFocus();
  run(() => selectFinding(current().findings.find((finding) => finding.id === id)));
});
document.addEventListener("outdated", () => run(load));
document.addEventListener("visibilitychange", () => document.hidden || run(load));
new ResizeObserver(() => requestAnimationFrame(() => refresh())).observe(element("paper"));
listenToTraces(canvas("traces"));
listenToTrends(canvas("trends"));
for (const { keys, help } of Object.values(commands)) {
  if (keys && help) element("keys").append(tableRow([keys.slice(0, 2).join(" or "), help]));
}
run(() => load({ subject: decodeURIComponent(location.hash.slice(1)), rescan: true }));

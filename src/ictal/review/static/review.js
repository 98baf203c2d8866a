// What the keys, buttons and pointer do.

import { parseTime } from "./clock.js";
import { timeAxis } from "./draw.js";
import {
  element, loadPage, openRecording, pageLength, paint, request, selectFinding, selectedFinding, showFindings,
  showProblem, showReview, showTime, tableRow, turnTo, view,
} from "./view.js";

const NEW_EVENT_S = 10;
const SHORTEST_S = 0.1;
const GRIP_PX = 6;

// Commands run in order, so that quick typing acts on the event that the keys before it selected or added.
let queue = Promise.resolve();
function run(command, { needsRecording = true } = {}) {
  document.body.ariaBusy = "true";
  const turn = queue
    .then(() => {
      if (needsRecording && !view.recording) return;
      showProblem(null);
      return command();
    })
    .catch(showProblem)
    .then(() => (document.body.ariaBusy = String(queue !== turn)));
  queue = turn;
}

async function save(path, body) {
  try {
    showReview(await request(`recordings/${view.recording.index}/${path}`, body));
    showProblem(null, "unsaved");
    element("status").textContent = `Saved as ${view.recording.reviewer} at ${new Date().toTimeString().slice(0, 8)}`;
  } catch (error) {
    element("status").textContent = "";
    element("reviewed").checked = view.listed.find(({ index }) => index === view.recording.index).reviewed;
    showFindings();
    showProblem(new Error(`Not saved. ${error.message}`), "unsaved");
  }
}

function change(fields, id = selectedFinding()?.id) {
  if (id) return save(`events/${id}`, fields);
}

// Steps a drop-down list, stopping at its ends unless it `wraps`.
function step(id, by, wraps = false) {
  const list = element(id);
  const wanted = list.selectedIndex + by;
  list.selectedIndex = wraps ? wanted % list.length : Math.max(0, Math.min(wanted, list.length - 1));
  return onChange[id]();
}

function stepFinding(by) {
  const next = view.findings[view.findings.indexOf(selectedFinding()) + by];
  if (next) selectFinding(next);
}

function moveCursor(pages) {
  const cursor_s = view.cursor_s + pages * pageLength();
  const isOffPage = cursor_s < view.start_s || cursor_s > view.start_s + pageLength();
  turnTo(view.start_s + (isOffPage ? Math.sign(pages) * Math.ceil(pageLength() / 2) : 0), cursor_s);
}

function nextUndecided() {
  const after = view.findings.indexOf(selectedFinding()) + 1;
  const onward = [...view.findings.slice(after), ...view.findings.slice(0, after)];
  const finding = onward.find(({ status }) => status === "undecided");
  if (finding) return selectFinding(finding);
  const listed = view.listed.find(({ counts }) => counts?.undecided);
  if (listed) return openRecording(listed.index);
  element("status").textContent = "Every detection is decided.";
}

async function undo() {
  await save("undo", {});
  const finding = selectedFinding();
  if (finding && (finding.end_s < view.start_s || finding.onset_s > view.start_s + pageLength())) selectFinding(finding);
}

async function exportEvents() {
  const { path } = await request(`recordings/${view.recording.index}/export`, { kind: element("export-kind").value });
  element("status").textContent = `Wrote ${path}`;
}

const commands = {
  previousPage: { keys: ["←"], help: "Previous page", act: () => turnTo(view.start_s - pageLength()) },
  nextPage: { keys: ["→"], help: "Next page", act: () => turnTo(view.start_s + pageLength()) },
  secondBack: { keys: ["Shift+←"], help: "One second back", act: () => turnTo(view.start_s - 1) },
  secondOn: { keys: ["Shift+→"], help: "One second on", act: () => turnTo(view.start_s + 1) },
  first: { keys: ["Home"], help: "First page", act: () => showTime(0) },
  last: { keys: ["End"], help: "Last page", act: () => showTime(view.recording.duration_s) },
  goTo: { keys: ["G"], help: "Go to a time", focus: "goto" },
  nextEvent: { keys: ["J"], help: "Next event in the list", act: () => stepFinding(1) },
  previousEvent: { keys: ["K"], help: "Previous event in the list", act: () => stepFinding(-1) },
  nextUndecided: { keys: ["Space"], help: "Next undecided event in the folder", act: nextUndecided },
  toOnset: { keys: ["I"], help: "Show the event's start", act: () => showTime(selectedFinding()?.onset_s ?? view.cursor_s) },
  toEnd: { keys: ["O"], help: "Show the event's end", act: () => showTime(selectedFinding()?.end_s ?? view.cursor_s) },
  nextRecording: { keys: ["PageDown"], help: "Next recording", act: () => step("recording", 1), needsRecording: false },
  previousRecording: { keys: ["PageUp"], help: "Previous recording", act: () => step("recording", -1), needsRecording: false },
  cursorBack: { keys: [","], help: "Cursor back", act: () => moveCursor(-0.02) },
  cursorOn: { keys: ["."], help: "Cursor on", act: () => moveCursor(0.02) },
  accept: { keys: ["A"], help: "Accept", act: () => change({ status: "accepted" }) },
  reject: { keys: ["R"], help: "Reject", act: () => change({ status: "rejected" }) },
  reopen: { keys: ["U"], help: "Leave undecided", act: () => change({ status: "undecided" }) },
  setOnset: { keys: ["S"], help: "Start the event at the cursor", act: () => change({ onset_s: view.cursor_s }) },
  setEnd: { keys: ["E"], help: "End the event at the cursor", act: () => change({ end_s: view.cursor_s }) },
  add: {
    keys: ["N"],
    help: "Add a seizure at the cursor",
    act: () => save("events", { onset_s: view.cursor_s, end_s: Math.min(view.cursor_s + NEW_EVENT_S, view.recording.duration_s) }),
  },
  label: { keys: ["T"], help: "Type or grade, then Enter", focus: "label" },
  undo: { keys: ["Z", "Ctrl+Z"], help: "Undo", act: undo },
  mark: { keys: ["D"], help: "Mark the recording as reviewed", act: () => save("mark", { reviewed: !element("reviewed").checked }) },
  exportEvents: { keys: ["X"], help: "Export", act: exportEvents },
  larger: { keys: ["↑"], help: "Larger traces", act: () => step("gain", -1) },
  smaller: { keys: ["↓"], help: "Smaller traces", act: () => step("gain", 1) },
  shorter: { keys: ["+", "="], help: "Shorter page", act: () => step("length", -1) },
  longer: { keys: ["-"], help: "Longer page", act: () => step("length", 1) },
  montage: { keys: ["M"], help: "Next montage", act: () => step("montage", 1, true) },
  low: { keys: ["L"], help: "Next low-frequency filter", act: () => step("low", 1, true) },
  high: { keys: ["H"], help: "Next high-frequency filter", act: () => step("high", 1, true) },
  notch: { keys: ["F"], help: "Next notch filter", act: () => step("notch", 1, true) },
  help: { keys: ["?"], help: "This list", act: () => element("help").showModal(), needsRecording: false },
};

const onChange = {
  recording: () => openRecording(Number(element("recording").value)),
  gain: paint,
  length: () => showTime(view.cursor_s),
  montage: () => void loadPage(),
  low: () => void loadPage(),
  high: () => void loadPage(),
  notch: () => void loadPage(),
};

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };

function keyName({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const isShifted = shiftKey && (key in KEY_NAMES || ctrlKey || metaKey);
  return `${altKey ? "Alt+" : ""}${ctrlKey || metaKey ? "Ctrl+" : ""}${isShifted ? "Shift+" : ""}${name}`;
}

function onKey(event) {
  const { target } = event;
  if (element("help").open) return;
  if (target.matches("#label, #goto")) {
    if (event.key === "Escape") target.value = target.id === "label" ? selectedFinding().label : "";
    if (event.key === "Escape" || event.key === "Enter") target.blur();
    return;
  }
  const name = keyName(event);
  // A control reached with Tab keeps the keys that work it.
  if (target.matches("button, select, input, #paper") && ["Space", "↑", "↓"].includes(name)) return;
  const command = Object.values(commands).find(({ keys }) => keys.includes(name));
  if (!command) return;
  event.preventDefault();
  if (!command.focus) return run(command.act, command);
  // Focus moves at once: the next keys are text, and must not be taken for commands.
  element(command.focus).focus();
  element(command.focus).select();
}

function listenToControls() {
  document.addEventListener("keydown", onKey);
  // After a click, the arrow keys and Space go back to turning pages.
  document.addEventListener("click", ({ target, detail }) => detail && target.closest("button, #reviewed")?.blur());
  for (const button of document.querySelectorAll("[data-command]")) {
    const command = commands[button.dataset.command];
    button.addEventListener("click", () => run(command.act, command));
  }
  for (const list of document.querySelectorAll("select")) {
    list.addEventListener("change", () => {
      const { id, value } = list;
      list.blur();
      if (id === "recording") run(() => openRecording(Number(value)), { needsRecording: false });
      else if (id in onChange) run(onChange[id]);
    });
  }
  element("reviewed").addEventListener("change", ({ target: { checked } }) => run(() => save("mark", { reviewed: checked })));
  element("label").addEventListener("change", ({ target: { value } }) => run(() => change({ label: value })));
  element("goto").addEventListener("change", ({ target }) => {
    const text = target.value.trim();
    target.value = "";
    run(() => {
      const time_s = parseTime(view.recording, text, view.start_s);
      if (time_s === null) throw new Error(`"${text}" is not in this recording. Type a time as on the axis, or seconds from the start.`);
      showTime(time_s);
    });
  });
  element("events").addEventListener("pointerdown", ({ target }) => {
    const { id } = target.closest("tr").dataset;
    document.activeElement.blur(); // saves a type that was being typed, to the event it was typed for
    run(() => selectFinding(view.findings.find((finding) => finding.id === id)));
  });
  element("overview").addEventListener("click", ({ target, offsetX }) => {
    run(() => showTime(timeAxis(target, 0, view.recording.duration_s).time(offsetX)));
  });
  new ResizeObserver(() => {
    paint();
    loadPage();
  }).observe(element("paper"));
}

function listenToPointer(canvas) {
  let drag = null;
  const axis = () => timeAxis(canvas, view.page.start_s, view.page.stop_s);
  const timeAt = ({ offsetX }) => Math.min(axis().time(offsetX), view.recording.duration_s);
  const selectedFirst = () => [selectedFinding(), ...view.findings].filter(Boolean);

  function edgeAt({ offsetX }) {
    for (const finding of selectedFirst()) {
      for (const [edge, other] of [["onset_s", "end_s"], ["end_s", "onset_s"]]) {
        if (Math.abs(axis().x(finding[edge]) - offsetX) <= GRIP_PX) return { finding, anchor_s: finding[other] };
      }
    }
    return null;
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (!view.page || event.button) return;
    document.activeElement.blur();
    canvas.setPointerCapture(event.pointerId);
    const added = { finding: { status: "accepted", label: "", channels: [] }, anchor_s: timeAt(event) };
    drag = event.shiftKey ? added : edgeAt(event);
    if (drag) drag.fromX = event.offsetX;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!view.page) return;
    canvas.style.cursor = drag || edgeAt(event) ? "ew-resize" : "";
    if (!drag || (!view.dragged && Math.abs(event.offsetX - drag.fromX) < 3)) return;
    const [onset_s, end_s] = [drag.anchor_s, timeAt(event)].sort((a, b) => a - b);
    view.dragged = { ...drag.finding, onset_s, end_s };
    paint();
  });
  canvas.addEventListener("pointercancel", () => {
    drag = view.dragged = null;
    paint();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!view.page || event.button) return;
    const [{ id, onset_s, end_s }, time_s] = [view.dragged ?? {}, timeAt(event)];
    drag = view.dragged = null;
    run(() => {
      view.cursor_s = time_s;
      if (end_s - onset_s >= SHORTEST_S) return id ? change({ onset_s, end_s }, id) : save("events", { onset_s, end_s });
      view.selectedId = selectedFirst().find((found) => found.onset_s <= time_s && time_s <= found.end_s)?.id ?? view.selectedId;
      showFindings();
    });
  });
}

element("keys").append(...Object.values(commands).map(({ keys, help }) => tableRow([keys.join(" or "), help])));
listenToControls();
listenToPointer(element("traces"));
run(async () => {
  view.listed = await request("recordings");
  await openRecording((view.listed.find(({ index }) => `#${index}` === location.hash) ?? view.listed[0]).index);
}, { needsRecording: false });

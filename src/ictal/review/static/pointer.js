// The pointer on the traces and on the trends.

import { add, change, run } from "./actions.js";
import { showTime, turnTo, zoomLength, zoomTo } from "./navigation.js";
import { LEFT, timeAxis } from "./pen.js";
import { pages, paintTraces } from "./screen.js";
import { current, selectedFinding, view } from "./state.js";

const SHORTEST_S = 0.1;
const GRIP_PX = 6;
const SLIP_PX = 3;
const WHEEL_PX_TO_DOUBLE = 200;

/** A type that is being typed is saved as its field loses the focus, to the event that it was typed for. */
export function releaseFocus() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

function selectedFirst() {
  const selected = selectedFinding();
  return selected ? [selected, ...current().findings] : current().findings;
}

/**
 * @param {Page} page
 * @param {number} x
 */
function edgeAt(page, x) {
  const axis = timeAxis(pages.canvas, page.start_s, page.stop_s);
  for (const finding of selectedFirst()) {
    if (Math.abs(axis.x(finding.onset_s) - x) <= GRIP_PX) return { event: finding, anchor_s: finding.end_s };
    if (Math.abs(axis.x(finding.end_s) - x) <= GRIP_PX) return { event: finding, anchor_s: finding.onset_s };
  }
}

/** @param {HTMLCanvasElement} canvas */
export function listenToTraces(canvas) {
  /** @type {{ event: Opinion & { id?: string }, anchor_s: number } | undefined} */
  let drag;
  let fromX = 0;
  /** @type {(page: Page, x: number) => number} */
  const timeAt = (page, x) =>
    Math.min(timeAxis(canvas, page.start_s, page.stop_s).time(x), current().stay.duration_s);

  canvas.addEventListener("pointerdown", ({ button, pointerId, shiftKey, offsetX }) => {
    if (!pages.data || button) return;
    releaseFocus();
    canvas.setPointerCapture(pointerId);
    const anchor_s = timeAt(pages.data, offsetX);
    /** @type {Opinion} */
    const event = { status: "accepted", label: "", reviewer: "", onset_s: anchor_s, end_s: anchor_s };
    drag = shiftKey ? { event, anchor_s } : edgeAt(pages.data, offsetX);
    fromX = offsetX;
  });
  canvas.addEventListener("pointermove", ({ offsetX }) => {
    if (!pages.data) return;
    canvas.style.cursor = drag || edgeAt(pages.data, offsetX) ? "ew-resize" : "";
    if (!drag || (!view.dragged && Math.abs(offsetX - fromX) < SLIP_PX)) return;
    const [onset_s, end_s] = [drag.anchor_s, timeAt(pages.data, offsetX)].sort((a, b) => a - b);
    view.dragged = { ...drag.event, onset_s, end_s };
    paintTraces();
  });
  canvas.addEventListener("pointercancel", () => {
    [drag, view.dragged] = [undefined, null];
    paintTraces();
  });
  canvas.addEventListener("pointerup", ({ button, offsetX }) => {
    if (!pages.data || button) return;
    const [dragged, time_s] = [view.dragged, timeAt(pages.data, offsetX)];
    [drag, view.dragged] = [undefined, null];
    run(async () => {
      view.cursor_s = time_s;
      if (dragged && dragged.end_s - dragged.onset_s >= SHORTEST_S) {
        const { id, onset_s, end_s } = dragged;
        await (id ? change({ onset_s, end_s }, id) : add({ onset_s, end_s }));
      } else {
        const picked = selectedFirst().find(({ onset_s, end_s }) => onset_s <= time_s && time_s <= end_s);
        view.selectedId = picked?.id ?? view.selectedId;
      }
      turnTo(view.start_s);
    });
  });
}

/** @param {HTMLCanvasElement} canvas */
export function listenToTrends(canvas) {
  const axis = () => timeAxis(canvas, view.zoom.onset_s, view.zoom.end_s);
  const shareAt = (/** @type {number} */ x) => Math.max(0, Math.min((x - LEFT) / axis().width, 1));
  /** @type {{ x: number, time_s: number, hasMoved: boolean } | undefined} */
  let grip;

  canvas.addEventListener("pointerdown", ({ button, pointerId, offsetX }) => {
    if (!view.state || button) return;
    releaseFocus();
    canvas.setPointerCapture(pointerId);
    grip = { x: offsetX, time_s: axis().time(offsetX), hasMoved: false };
  });
  canvas.addEventListener("pointermove", ({ offsetX }) => {
    if (!grip) return;
    grip.hasMoved ||= Math.abs(offsetX - grip.x) > SLIP_PX;
    if (grip.hasMoved) zoomTo(zoomLength(), grip.time_s, shareAt(offsetX));
  });
  canvas.addEventListener("pointerup", () => {
    if (!grip || grip.hasMoved) return;
    // In a week, a pixel is minutes wide. A click on the mark of a shorter event means that event.
    const { x, time_s } = grip;
    const distance = (/** @type {Span} */ span) => Math.abs(axis().x(span.onset_s) - x);
    const [near] = current()
      .findings.filter((one) => distance(one) <= SLIP_PX)
      .sort((a, b) => distance(a) - distance(b));
    run(() => showTime(near?.onset_s ?? time_s));
  });
  canvas.addEventListener("lostpointercapture", () => {
    grip = undefined;
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { deltaY, offsetX } = event;
    if (view.state)
      zoomTo(zoomLength() * 2 ** (deltaY / WHEEL_PX_TO_DOUBLE), axis().time(offsetX), shareAt(offsetX));
  });
}

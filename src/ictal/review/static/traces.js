// Paints a page of EEG.

import { formatClock, ticks } from "./clock.js";
import {
  CURSOR,
  decodeBytes,
  GRID,
  INK,
  LEFT,
  NO_DATA,
  NOT_JUDGED,
  Pen,
  RIGHT,
  STATUS_COLOURS,
  timeAxis,
} from "./pen.js";

/** @import { Axis } from "./pen.js" */
/** @typedef {Opinion & Partial<Finding>} Shown */

const TOP = 36;
const BAND = 16;
const MIN_ROW = 7;
const LETTER = 10;
const MAX_ROW = 150;
const MARGIN_ROWS = 1.2;

/** @type {WeakMap<Trace, Float32Array>} */
const decoded = new WeakMap();

/**
 * @param {Pen} pen
 * @param {Trace} trace
 * @param {Axis} axis
 * @param {number} baseline
 * @param {number} perMicrovolt
 */
function drawTrace({ context }, trace, axis, baseline, perMicrovolt) {
  const values = decoded.get(trace) ?? new Float32Array(decodeBytes(trace.values).buffer);
  decoded.set(trace, values);
  const [x0, step] = [axis.x(trace.first_s), trace.step_s * axis.perSecond];
  let isDown = false;
  context.beginPath();
  values.forEach((value, index) => {
    // The canvas's y grows downwards, so negative is up.
    if (isDown) context.lineTo(x0 + index * step, baseline + value * perMicrovolt);
    else context.moveTo(x0 + index * step, baseline + value * perMicrovolt);
    isDown = !Number.isNaN(value);
  });
  Object.assign(context, { strokeStyle: trace.colour, lineWidth: 1, lineJoin: "bevel" });
  context.stroke();
}

/**
 * Draws a band of colour over a span, with text if there is room.
 * @param {Pen} pen
 * @param {Axis} axis
 * @param {Span} span
 * @param {{ colour: string, text: string, y: number, bold?: boolean }} band
 */
function drawBand(pen, axis, span, { colour, text, y, bold }) {
  const left = Math.max(axis.x(span.onset_s), LEFT);
  const room = Math.min(axis.x(span.end_s), LEFT + axis.width) - left - 10;
  pen.span(colour, axis, span, y, BAND);
  if (room > 4.5 * text.length) pen.write(text, left + 6, y + BAND / 2 + 1, { colour: INK, bold, room });
}

/**
 * @param {Pen} pen
 * @param {Axis} axis
 * @param {Shown} finding
 * @param {boolean} isSelected
 */
function drawFinding(pen, axis, finding, isSelected) {
  const colour = STATUS_COLOURS[finding.status];
  const text = [finding.status, finding.label, finding.is_prolonged && "over 5 min"]
    .filter(Boolean)
    .join(" · ");
  pen.span(`${colour}12`, axis, finding, TOP, pen.height);
  drawBand(pen, axis, finding, {
    colour: `${colour}${isSelected ? "66" : "33"}`,
    text,
    y: TOP - BAND,
    bold: isSelected,
  });
  for (const edge_s of [finding.onset_s, finding.end_s]) {
    pen.box(colour, axis.x(edge_s) - 1, TOP - BAND, isSelected ? 3 : 1, pen.height);
  }
}

/**
 * @param {Pen} pen
 * @param {number} x
 * @param {number} y
 * @param {number} height
 * @param {number} size_uv
 */
function drawScale(pen, x, y, height, size_uv) {
  pen.box(INK, x, y - height / 2, 2, height);
  pen.write(`${size_uv} µV`, x + 5, y, { colour: INK, size: 11, room: RIGHT - 12 });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{ stay: Stay, page: Page | null, findings: Shown[], selected?: Shown, spacing_uv: number, cursor_s?: number }} scene
 */
export function drawTraces(canvas, { stay, page, findings, selected, spacing_uv, cursor_s = -1 }) {
  const rows = Math.max(0, ...(page?.traces ?? []).map(({ row }) => row)) + 2 * MARGIN_ROWS;
  const top = TOP + BAND * (selected?.opinions?.length ?? 0);
  const height = Math.max(canvas.parentElement?.clientHeight ?? 0, top + rows * MIN_ROW);
  canvas.style.height = `${height}px`;
  const pen = new Pen(canvas);
  if (!page) return;
  const axis = timeAxis(canvas, page.start_s, page.stop_s);
  const row = Math.min((height - top) / rows, MAX_ROW);
  const baseline = (/** @type {Trace} */ trace) =>
    (height + top) / 2 + (trace.row + MARGIN_ROWS - rows / 2) * row;
  const isShown = (/** @type {Span} */ span) => span.onset_s < page.stop_s && span.end_s > page.start_s;

  for (const time_s of ticks(stay, page.start_s, page.stop_s, axis.width / 70)) {
    pen.write(formatClock(stay, time_s), axis.x(time_s), 10, { align: "center" });
  }
  pen.within(axis, () => {
    for (const span of page.blank) pen.span(NO_DATA, axis, span, TOP, height);
    for (const time_s of ticks(stay, page.start_s, page.stop_s, 60)) {
      pen.box(GRID, Math.round(axis.x(time_s)), TOP, 1, height);
    }
    for (const span of page.unjudged) {
      drawBand(pen, axis, span, {
        colour: `${NOT_JUDGED}44`,
        text: `not judged: ${span.reason}`,
        y: TOP - BAND,
      });
    }
    for (const finding of findings.filter(isShown)) drawFinding(pen, axis, finding, finding === selected);
    for (const trace of page.traces) {
      drawTrace(pen, trace, axis, baseline(trace), row / (trace.own_spacing_uv ?? spacing_uv));
    }
    for (const span of page.blank) drawBand(pen, axis, span, { colour: NO_DATA, text: span.reason, y: TOP });
    selected?.opinions?.forEach((opinion, index) => {
      const colour = `color-mix(in srgb, ${STATUS_COLOURS[opinion.status]} 30%, white)`;
      drawBand(pen, axis, opinion, {
        colour,
        text: `${opinion.reviewer}: ${opinion.status}`,
        y: TOP + index * BAND,
      });
    });
    pen.box(CURSOR, Math.round(axis.x(cursor_s)), TOP, 1, height);
  });

  // A page that runs from one file into the next has two traces in each row.
  const labelled = [...new Map(page.traces.map((trace) => [trace.row, trace])).values()];
  const strongest = selected && isShown(selected) ? (selected.channels ?? []) : [];
  const scaleX = LEFT + axis.width + 6;
  // Where rows are lower than letters, names alternate between two columns.
  const n_columns = row < LETTER ? 2 : 1;
  const room = (LEFT - 8) / n_columns;
  for (const [index, trace] of labelled.entries()) {
    const bold = strongest.includes(trace.name);
    const style = { colour: trace.colour, bold, size: row < 13 ? LETTER : 12, room: room - 4 };
    pen.write(bold ? `● ${trace.name}` : trace.name, LEFT - 8 - room * (index % n_columns), baseline(trace), {
      ...style,
      align: "right",
    });
    if (trace.own_spacing_uv) drawScale(pen, scaleX, baseline(trace), row, trace.own_spacing_uv);
  }
  if (labelled.length) {
    drawScale(pen, scaleX, baseline(labelled[0]), row, spacing_uv);
    pen.write("neg. up", scaleX + 5, baseline(labelled[0]) + 14, { size: 11 });
  }
}

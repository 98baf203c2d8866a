// Paints the page of traces and the strip that shows the whole recording.

import { formatClock, ticks } from "./clock.js";

const LEFT = 112;
const RIGHT = 62;
const TOP = 38;
const MIN_ROW = 9;
const MAX_ROW = 150;
const MARGIN_ROWS = 1.5;
const INK = "#1b1f24";
const FAINT = "#59626d";
const NO_DATA = "#dfe2e6";
const STATUS_COLOURS = { undecided: "#d98a00", accepted: "#1a9850", rejected: "#7b848e" };

// Maps between pixels and the times from `start_s` to `stop_s`.
export function timeAxis(canvas, start_s, stop_s) {
  const width = canvas.clientWidth - LEFT - RIGHT;
  const perSecond = width / (stop_s - start_s);
  return {
    width,
    perSecond,
    x: (time_s) => LEFT + (time_s - start_s) * perSecond,
    time: (x) => start_s + Math.min(Math.max(x - LEFT, 0), width) / perSecond,
  };
}

function blank(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.textBaseline = "middle";
  box(pen, "#fff", 0, 0, canvas.clientWidth, canvas.clientHeight);
  return pen;
}

function box(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

function write(pen, text, x, y, { colour = FAINT, align = "left", bold = false, size = 12, room } = {}) {
  Object.assign(pen, { fillStyle: colour, textAlign: align, font: `${bold ? 700 : 400} ${size}px system-ui, sans-serif` });
  pen.fillText(text, x, y, room);
}

function stroke(pen, trace, axis, baseline, perMicrovolt) {
  const [x0, step] = [axis.x(trace.first_s), trace.step_s * axis.perSecond];
  let isDown = false;
  pen.beginPath();
  trace.values.forEach((value, index) => {
    // The canvas's y grows downwards, so negative is up.
    if (isDown) pen.lineTo(x0 + index * step, baseline + value * perMicrovolt);
    else pen.moveTo(x0 + index * step, baseline + value * perMicrovolt);
    isDown = !Number.isNaN(value);
  });
  Object.assign(pen, { strokeStyle: trace.colour, lineWidth: 1, lineJoin: "bevel" });
  pen.stroke();
}

function scaleBar(pen, x, y, height, text) {
  box(pen, INK, x, y - height / 2, 2, height);
  write(pen, text, x + 5, y, { colour: INK, size: 11, room: RIGHT - 12 });
}

function drawFinding(pen, finding, axis, height, isSelected) {
  const colour = STATUS_COLOURS[finding.status];
  const [from, to] = [axis.x(finding.onset_s), axis.x(finding.end_s)];
  const [left, right] = [Math.max(from, LEFT), Math.min(to, LEFT + axis.width)];
  if (right < left) return;
  box(pen, `${colour}14`, left, TOP, right - left, height);
  box(pen, `${colour}${isSelected ? "66" : "33"}`, left, TOP - 17, right - left, 17);
  for (const edge of [from, to]) box(pen, colour, edge - 1, TOP - 17, isSelected ? 3 : 1, height + 17);
  const text = [finding.status, finding.label].filter(Boolean).join(": ");
  if (right - left > 60) write(pen, text, left + 6, TOP - 8, { colour: INK, bold: isSelected, room: right - left - 10 });
}

export function drawTraces(canvas, { recording, page, findings, selected, spacing_uv, cursor_s }) {
  if (!page) return blank(canvas);
  const rows = page.traces.at(-1).row + 2 * MARGIN_ROWS;
  const height = Math.max(canvas.parentElement.clientHeight, TOP + rows * MIN_ROW);
  canvas.style.height = `${height}px`;
  const pen = blank(canvas);
  const axis = timeAxis(canvas, page.start_s, page.stop_s);
  const row = Math.min((height - TOP) / rows, MAX_ROW);
  const baseline = (trace) => (height + TOP) / 2 + (trace.row + MARGIN_ROWS - rows / 2) * row;
  const isShown = selected && selected.onset_s < page.stop_s && selected.end_s > page.start_s;

  for (const time_s of ticks(recording, page.start_s, page.stop_s, axis.width / 75)) {
    write(pen, formatClock(recording, time_s), axis.x(time_s), 11, { align: "center" });
  }
  pen.save();
  pen.beginPath();
  pen.rect(LEFT, TOP - 17, axis.width + 1, height);
  pen.clip();
  for (const [from_s, to_s] of page.gaps) {
    const width = (to_s - from_s) * axis.perSecond;
    box(pen, NO_DATA, axis.x(from_s), TOP, width, height);
    if (width > 90) write(pen, "not recorded", axis.x(from_s) + width / 2, TOP + 14, { align: "center" });
  }
  for (const time_s of ticks(recording, page.start_s, page.stop_s, 60)) {
    box(pen, "#d5d9de", Math.round(axis.x(time_s)), TOP, 1, height);
  }
  for (const finding of findings) drawFinding(pen, finding, axis, height, finding.id === selected?.id);
  for (const trace of page.traces) stroke(pen, trace, axis, baseline(trace), row / (trace.own_spacing_uv ?? spacing_uv));
  pen.restore();
  box(pen, "#7a3fc4", Math.round(axis.x(cursor_s)), TOP, cursor_s >= page.start_s && cursor_s <= page.stop_s ? 1 : 0, height);

  const barX = LEFT + axis.width + 6;
  for (const trace of page.traces) {
    const bold = Boolean(isShown && selected.channels.includes(trace.name));
    const style = { colour: trace.colour, align: "right", bold, size: Math.min(13, row), room: LEFT - 12 };
    write(pen, bold ? `● ${trace.name}` : trace.name, LEFT - 8, baseline(trace), style);
    if (trace.own_spacing_uv) scaleBar(pen, barX, baseline(trace), row, `${trace.own_spacing_uv} µV`);
  }
  const barY = baseline(page.traces[0]);
  scaleBar(pen, barX, barY, row, `${spacing_uv} µV`);
  write(pen, "neg. up", barX + 5, barY + 14, { size: 11 });
}

export function drawOverview(canvas, { recording, page, findings }) {
  const pen = blank(canvas);
  if (!recording) return;
  const axis = timeAxis(canvas, 0, recording.duration_s);
  const [top, floor] = [14, canvas.clientHeight - 18];
  const y = (probability) => floor - probability * (floor - top);
  const { peaks, step_s, not_judged } = recording.probability;
  const span = (colour, from_s, to_s, upper, lower, least = 1) => {
    const width = (Math.min(to_s, recording.duration_s) - from_s) * axis.perSecond;
    box(pen, colour, Math.floor(axis.x(from_s)), upper, Math.max(Math.ceil(width) + 1, least), lower - upper);
  };
  for (const [from_s, to_s] of not_judged) span(NO_DATA, from_s, to_s, top, floor);
  peaks.forEach((peak, index) => span("#55657a", index * step_s, (index + 1) * step_s, y(peak), floor));
  box(pen, "#b9c0c8", LEFT, floor, axis.width, 1);
  box(pen, "#d98a00", LEFT, Math.round(y(recording.threshold)), axis.width, 1);
  for (const finding of findings) span(STATUS_COLOURS[finding.status], finding.onset_s, finding.end_s, 4, 11, 4);
  if (page) span("#7a3fc444", page.start_s, page.stop_s, 0, floor + 3, 3);
  for (const time_s of ticks(recording, 0, recording.duration_s, axis.width / 90)) {
    box(pen, FAINT, Math.round(axis.x(time_s)), floor, 1, 3);
    write(pen, formatClock(recording, time_s), axis.x(time_s), floor + 11, { align: "center", size: 11 });
  }
  write(pen, "Probability", LEFT - 8, y(0.7), { align: "right" });
  if (not_judged.length) write(pen, "grey: not judged", LEFT - 8, y(0.3), { align: "right", size: 11 });
  write(pen, "threshold", LEFT + axis.width + 5, y(recording.threshold), { colour: "#9a6200", size: 11 });
}

// Paints the timeline: events, probability, time not judged, aEEG, spectrograms and asymmetry.

import { timelineLabels } from "./clock.js";
import {
  decodeBytes,
  FAINT,
  GRID,
  INK,
  LEFT,
  NO_DATA,
  NOT_JUDGED,
  Pen,
  STATUS_COLOURS,
  timeAxis,
} from "./pen.js";

/** @import { Axis } from "./pen.js" */
/** @typedef {{ pen: Pen, axis: Axis, trends: Trends, top: number, height: number }} Place */
/** @typedef {{ name: string, colour?: string, height: number, scale: [string, number][], draw: (place: Place) => void }} Lane */

const EVENTS_HEIGHT = 13;
const AXIS_HEIGHT = 18;
const LANE_GAP = 3;
const FULL_ASYMMETRY = 0.5;

/** @type {WeakMap<Hemisphere, OffscreenCanvas>} */
const images = new WeakMap();

/**
 * Draws a column's bar between two shares of the lane's height.
 * @param {Place} place
 * @param {string} colour
 * @param {number} column
 * @param {number} from
 * @param {number} to
 */
function drawBar({ pen, axis, trends, top, height }, colour, column, from, to) {
  const onset_s = trends.start_s + column * trends.step_s;
  const span = { onset_s, end_s: onset_s + trends.step_s };
  pen.span(colour, axis, span, top + (1 - to) * height, Math.max((to - from) * height, 1));
}

/**
 * @param {Place} place
 * @param {string} colour
 * @param {number} share
 */
function drawLevel({ pen, axis, top, height }, colour, share) {
  pen.box(colour, LEFT, Math.round(top + (1 - share) * height), axis.width, 1);
}

/**
 * The aEEG's usual scale: linear to 10 µV, and logarithmic from there to 100.
 * @param {number} amplitude_uv
 */
const aeegShare = (amplitude_uv) =>
  Math.min(amplitude_uv < 10 ? amplitude_uv / 20 : Math.log10(amplitude_uv) / 2, 1);

/** @param {Place} place */
function drawProbability(place) {
  const { pen, axis, trends, top, height } = place;
  for (const span of trends.unjudged) pen.span(`${NOT_JUDGED}77`, axis, span, top, height);
  for (const [column, peak] of trends.probability.entries())
    if (peak !== null) drawBar(place, "#55657a", column, 0, peak);
  if (trends.threshold !== null) drawLevel(place, STATUS_COLOURS.undecided, trends.threshold);
}

/** @param {Place} place */
function drawAmplitude(place) {
  for (const level_uv of [5, 10, 25, 100]) drawLevel(place, GRID, aeegShare(level_uv));
  for (const { colour, lower_uv, upper_uv } of place.trends.hemispheres) {
    for (const [column, lower] of lower_uv.entries()) {
      if (lower !== null)
        drawBar(place, `${colour}99`, column, aeegShare(lower), aeegShare(upper_uv[column] ?? lower));
    }
  }
}

/**
 * @param {Place} place
 * @param {Hemisphere} hemisphere
 */
function drawSpectrogram({ pen, axis, trends, top, height }, hemisphere) {
  const n_columns = hemisphere.lower_uv.length;
  let image = images.get(hemisphere);
  if (!image) {
    const pixels = new ImageData(decodeBytes(hemisphere.image), n_columns);
    image = new OffscreenCanvas(n_columns, pixels.height);
    image.getContext("2d")?.putImageData(pixels, 0, 0);
    images.set(hemisphere, image);
  }
  pen.context.imageSmoothingEnabled = false;
  pen.context.drawImage(
    image,
    axis.x(trends.start_s),
    top,
    n_columns * trends.step_s * axis.perSecond,
    height,
  );
}

/** @param {Place} place */
function drawAsymmetry(place) {
  const [left, right] = place.trends.hemispheres;
  for (const [column, index] of place.trends.asymmetry.entries()) {
    if (index === null) continue;
    const size = Math.min(Math.abs(index) / FULL_ASYMMETRY, 1) / 2;
    if (index < 0) drawBar(place, left.colour, column, 0.5, 0.5 + size);
    else drawBar(place, right.colour, column, 0.5 - size, 0.5);
  }
}

/**
 * @param {Trends} trends
 * @returns {Lane[]}
 */
function lanesOf({ hemispheres, threshold, top_hz }) {
  /** @type {Lane[]} */
  const lanes = [];
  if (threshold !== null)
    lanes.push({
      name: "Probability",
      height: 28,
      scale: [["threshold", Math.max(0.25, Math.min(threshold, 0.85))]],
      draw: drawProbability,
    });
  if (!hemispheres.length) return lanes;
  lanes.push({
    name: "aEEG",
    height: 46,
    scale: [
      ["100 µV", 0.92],
      ["10", 0.5],
      ["0", 0.08],
    ],
    draw: drawAmplitude,
  });
  for (const hemisphere of hemispheres) {
    const name = { left: "Spectrum, left", right: "Spectrum, right", other: "Spectrum" }[hemisphere.side];
    const draw = (/** @type {Place} */ place) => drawSpectrogram(place, hemisphere);
    lanes.push({
      name,
      colour: hemisphere.colour,
      height: 30,
      scale: [
        [`${top_hz} Hz`, 0.82],
        ["0", 0.18],
      ],
      draw,
    });
  }
  if (hemispheres.length === 2) {
    lanes.push({
      name: "Asymmetry",
      height: 22,
      scale: [
        ["left", 0.75],
        ["right", 0.25],
      ],
      draw: drawAsymmetry,
    });
  }
  return lanes;
}

/**
 * @param {Pen} pen
 * @param {Axis} axis
 * @param {Stay} stay
 * @param {Span} zoom
 */
function drawTimes(pen, axis, stay, zoom) {
  const floor = pen.height - AXIS_HEIGHT;
  const y = floor + 10;
  const { firstDay, labels } = timelineLabels(stay, zoom, axis.width);
  for (const { kind, text, time_s, x } of labels) {
    if (kind === "day") pen.box(`${INK}66`, Math.round(axis.x(time_s)), 0, 1, floor + 3);
    if (kind === "time") pen.box(FAINT, Math.round(axis.x(time_s)), floor, 1, 3);
    pen.write(text, LEFT + x, y, { align: "center", size: 11, bold: kind === "day" });
  }
  pen.write(firstDay, LEFT - 30, y, { align: "right", size: 11, bold: true });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{ stay: Stay, trends: Trends | null, findings: Opinion[], zoom: Span }} scene
 */
export function drawTrends(canvas, { stay, trends, findings, zoom }) {
  const lanes = trends ? lanesOf(trends) : [];
  const floor = lanes.reduce((sum, { height }) => sum + height + LANE_GAP, EVENTS_HEIGHT);
  // While the trends load, the canvas keeps its height, so that the traces below don't jump.
  if (trends) canvas.style.height = `${floor + AXIS_HEIGHT}px`;
  const pen = new Pen(canvas);
  const axis = timeAxis(canvas, zoom.onset_s, zoom.end_s);
  const bottom = pen.height - AXIS_HEIGHT;

  pen.within(axis, () => {
    pen.box(NO_DATA, LEFT, EVENTS_HEIGHT, axis.width, bottom - EVENTS_HEIGHT);
    for (const { offset_s, duration_s, problem } of stay.recordings) {
      const span = { onset_s: offset_s, end_s: offset_s + duration_s };
      pen.span(problem ? "#fde3e1" : "#fff", axis, span, EVENTS_HEIGHT, bottom - EVENTS_HEIGHT);
    }
    for (const finding of findings.toReversed())
      pen.span(STATUS_COLOURS[finding.status], axis, finding, 3, 8, 3);
  });
  pen.write("Events", LEFT - 8, 7, { align: "right", size: 11 });
  let top = EVENTS_HEIGHT;
  for (const { name, colour, height, scale, draw } of lanes) {
    pen.within(axis, () => trends && draw({ pen, axis, trends, top, height }));
    pen.box(GRID, LEFT, top + height, axis.width, 1);
    pen.write(name, LEFT - 8, top + height / 2, { colour, align: "right", size: 11 });
    for (const [text, share] of scale)
      pen.write(text, LEFT + axis.width + 5, top + (1 - share) * height, { size: 10 });
    top += height + LANE_GAP;
  }
  drawTimes(pen, axis, stay, zoom);
}

// Keeps the traces and the trends in step with where the reviewer is.

import { formatClock, formatDay, formatElapsed, formatLength, recordingAt, trueLength } from "./clock.js";
import { timeAxis } from "./pen.js";
import {
  canvas,
  current,
  element,
  exampleFinding,
  get,
  input,
  list,
  Outdated,
  pageLength,
  selectedFinding,
  showProblem,
  view,
} from "./state.js";
import { drawTraces } from "./traces.js";
import { drawTrends } from "./trends.js";

/** The share of a page that comes before an event's onset, so that what led up to it shows. */
export const LEAD = 0.3;

/**
 * What a canvas shows. One request runs at a time, and then the latest wish, so a held key builds no backlog.
 * @template Data
 */
class Feed {
  /** @type {Data | null} */
  #data = null;
  #asked = "";
  #layout = "";

  /**
   * @param {string} id of the canvas
   * @param {string} path
   * @param {() => Record<string, string | number> | undefined} wish
   */
  constructor(id, path, wish) {
    this.canvas = canvas(id);
    this.path = path;
    this.wish = wish;
  }

  /** What has arrived, unless it is of another subject or timeline. */
  get data() {
    return this.#layout === view.state?.stay.layout ? this.#data : null;
  }

  async load() {
    const { subject, layout } = current().stay;
    const wish = this.wish();
    const query = { subject, layout, ...wish };
    if (!wish || this.canvas.ariaBusy === "true" || JSON.stringify(query) === this.#asked) return;
    this.#asked = JSON.stringify(query);
    this.canvas.ariaBusy = "true";
    try {
      this.#data = await get(this.path, query);
    } catch (error) {
      this.#data = null;
      if (error instanceof Outdated) document.dispatchEvent(new Event("outdated"));
      else showProblem(error);
    }
    this.#layout = layout;
    this.canvas.ariaBusy = "false";
    refresh(true);
  }
}

/** @param {number} start_s */
function pageWish(start_s) {
  const [low_hz, high_hz, notch_hz] = ["low", "high", "notch"].map((id) => list(id).value);
  const n_columns = Math.round(element("paper").clientWidth * devicePixelRatio);
  return { start_s, length_s: pageLength(), montage: view.montage, low_hz, high_hz, notch_hz, n_columns };
}

/** @type {Feed<Page>} */
export const pages = new Feed("traces", "page", () => pageWish(view.start_s));

/** @type {Feed<Page>} */
const examples = new Feed("example", "page", () => {
  const example = exampleFinding();
  if (!example) return undefined;
  // The example turns its pages along with the event that it is compared with.
  const into_s = view.start_s - (selectedFinding()?.onset_s ?? Infinity);
  const isAlong = into_s > -pageLength() && example.onset_s + into_s < example.end_s;
  return pageWish(Math.max(0, example.onset_s + (isAlong ? into_s : -LEAD * pageLength())));
});

/** @type {Feed<Trends>} */
const trends = new Feed("trends", "trends", () => ({
  start_s: view.zoom.onset_s,
  stop_s: view.zoom.end_s,
  with_eeg: Number(input("eeg-trends").checked),
}));

/**
 * Fills a drop-down list, unless it has these options already: it may be open.
 * @param {string} id
 * @param {[text: string, value: string][]} options
 * @param {string} value
 */
export function offer(id, options, value) {
  const offered = [...list(id).options].map((option) => [option.textContent, option.value]);
  if (JSON.stringify(offered) !== JSON.stringify(options)) {
    list(id).replaceChildren(...options.map((option) => new Option(...option)));
  }
  list(id).value = value;
}

/** @param {Page} page */
function offerSettings({ montage, montages, spacing_uv, spacings_uv }) {
  offer(
    "montage",
    montages.map((name) => [name, name]),
    montages.includes(view.montage) ? view.montage : montage,
  );
  offer(
    "gain",
    spacings_uv.map((size) => [`${size} µV/row`, `${size}`]),
    list("gain").value || `${spacing_uv}`,
  );
}

/** @param {Stay} stay */
function describePosition(stay) {
  const { cursor_s, zoom } = view;
  const elapsed_s = cursor_s - recordingAt(stay, cursor_s).offset_s;
  const moment = `${formatDay(stay, cursor_s)} ${formatClock(stay, cursor_s)}`;
  element("position").textContent =
    `Cursor ${moment}, elapsed ${formatElapsed(elapsed_s)} (${elapsed_s.toFixed(1)} s)`;
  const { step_s = 0, window_s = 0, unjudged = [], hemispheres = [] } = trends.data ?? {};
  const sampled =
    hemispheres.length && window_s < step_s
      ? `. The EEG trends sample ${window_s} s in every ${formatLength(step_s)}: zoom in to see it all.`
      : "";
  element("span").textContent = `${formatLength(trueLength(stay, zoom))}${sampled}`;
  const reasons = Map.groupBy(unjudged, ({ reason }) => reason);
  const totals = [...reasons].map(([reason, spans]) => {
    return `${formatLength(spans.reduce((sum, span) => sum + span.end_s - span.onset_s, 0))} ${reason}`;
  });
  element("unjudged").textContent = totals.length ? `Not judged: ${totals.join(", ")}` : "";
}

/** @type {unknown[]} What the trends were last painted from. Turning a page changes none of it. */
let trendsPainted = [];

function paintTrends() {
  const { stay, findings } = current();
  const { zoom, start_s } = view;
  const sources = [stay, findings, trends.data, zoom, trends.canvas.clientWidth, devicePixelRatio];
  if (sources.some((source, index) => source !== trendsPainted[index])) {
    drawTrends(trends.canvas, { stay, findings, trends: trends.data, zoom });
    trendsPainted = sources;
  }
  const axis = timeAxis(trends.canvas, zoom.onset_s, zoom.end_s);
  const left = axis.x(Math.max(start_s, zoom.onset_s));
  const right = axis.x(Math.min(start_s + pageLength(), zoom.end_s));
  element("marker").hidden = right < left;
  Object.assign(element("marker").style, { left: `${left}px`, width: `${right - left}px` });
}

export function paintTraces() {
  const { stay, findings } = current();
  const { dragged, cursor_s } = view;
  if (pages.data?.traces.length) offerSettings(pages.data);
  const shown = dragged ? [...findings.filter(({ id }) => id !== dragged.id), dragged] : findings;
  const scene = { stay, findings: shown, spacing_uv: Number(list("gain").value) };
  const example = exampleFinding();
  element("beside").hidden = !example;
  drawTraces(pages.canvas, { ...scene, page: pages.data, selected: dragged ?? selectedFinding(), cursor_s });
  if (example) drawTraces(examples.canvas, { ...scene, page: examples.data, selected: example });
}

/**
 * Asks for what is missing, and paints what is there. A page that is about to be replaced is left as it is.
 * @param {boolean} hasArrived whether there is something new to paint
 */
export function refresh(hasArrived = false) {
  if (!view.state) return;
  for (const feed of [pages, examples, trends]) feed.load();
  paintTrends();
  if (hasArrived || pages.canvas.ariaBusy !== "true") paintTraces();
  describePosition(view.state.stay);
}

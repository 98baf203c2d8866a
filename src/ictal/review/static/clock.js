// Times on a subject's timeline, as people read them. Each recording brings its own clock, which also
// runs through the gap after it.

const DAY_S = 86400;
const TICK_STEPS_S = [
  1,
  2,
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  900,
  1800,
  3600,
  7200,
  10800,
  21600,
  43200,
  DAY_S,
];
const TICK_WIDTH = 75;
const LABEL_WIDTH = 42;
const DAY_FORMAT = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", day: "numeric", month: "short" });

/**
 * @param {Stay} stay
 * @param {number} time_s
 */
export function recordingAt(stay, time_s) {
  return stay.recordings.findLast(({ offset_s }) => offset_s <= time_s) ?? stay.recordings[0];
}

/**
 * @param {Recording} recording
 * @param {number} time_s
 */
const onClock = (recording, time_s) => (recording.clock_s ?? 0) + time_s - recording.offset_s + 1e-4;

/** @param {number} time_s */
export function formatElapsed(time_s) {
  const whole = Math.floor(time_s);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}

/** @param {number} length_s */
export function formatLength(length_s) {
  if (length_s < 100) return `${Number(length_s.toFixed(1))} s`;
  if (length_s < 6000) return `${Number((length_s / 60).toFixed(1))} min`;
  return length_s < 2 * DAY_S
    ? `${Number((length_s / 3600).toFixed(1))} h`
    : `${Math.round(length_s / DAY_S)} days`;
}

/**
 * Returns the time of day, or the elapsed time if the recording has no clock.
 * @param {Stay} stay
 * @param {number} time_s
 */
export function formatClock(stay, time_s) {
  const recording = recordingAt(stay, time_s);
  const clock_s = onClock(recording, time_s);
  return formatElapsed(recording.clock_s === null ? clock_s : clock_s - Math.floor(clock_s / DAY_S) * DAY_S);
}

/**
 * Returns the day and month. A recording without a date is told from the others by its number.
 * @param {Stay} stay
 * @param {number} time_s
 */
export function formatDay(stay, time_s) {
  const recording = recordingAt(stay, time_s);
  if (recording.is_dated) return DAY_FORMAT.format(1000 * onClock(recording, time_s));
  return stay.recordings.length > 1 ? `#${stay.recordings.indexOf(recording) + 1}` : "";
}

/**
 * Reads a time as the axis shows it, with or without a date before it, or seconds from the start of the
 * recording at `near_s`. Of several days, a time means the nearest. Returns undefined if nothing was recorded then.
 * @param {Stay} stay
 * @param {string} text
 * @param {number} near_s
 */
export function parseTime(stay, text, near_s) {
  const near = recordingAt(stay, near_s);
  if (/^\d+(\.\d+)?$/.test(text))
    return Number(text) <= near.duration_s ? near.offset_s + Number(text) : undefined;
  const typed = /^(?:(\d{4}-\d\d-\d\d)[ T])?(\d+):([0-5]\d)(?::([0-5]\d))?$/.exec(text);
  if (!typed) return undefined;
  const [, date, hours, minutes, seconds = 0] = typed;
  const typed_s = 3600 * Number(hours) + 60 * Number(minutes) + Number(seconds);

  /** @param {Recording} recording */
  function elapsedIn({ clock_s, is_dated, duration_s }) {
    if (date) return is_dated && clock_s !== null ? [Date.parse(date) / 1000 + typed_s - clock_s] : [];
    if (clock_s === null) return [typed_s];
    const first_s = typed_s + Math.floor(clock_s / DAY_S) * DAY_S - clock_s;
    return Array.from({ length: Math.ceil(duration_s / DAY_S) + 1 }, (_, day) => first_s + day * DAY_S);
  }

  /** @param {Recording} recording */
  const timesIn = (recording) =>
    elapsedIn(recording)
      .filter((elapsed_s) => elapsed_s > -1 && elapsed_s <= recording.duration_s)
      .map((elapsed_s) => recording.offset_s + Math.max(elapsed_s, 0));

  // Undated recordings each have a clock of their own, and the one on the screen is meant.
  const own = near.is_dated ? [] : timesIn(near);
  const times = own.length ? own : stay.recordings.flatMap(timesIn);
  return times.toSorted((a, b) => Math.abs(a - near_s) - Math.abs(b - near_s)).at(0);
}

/**
 * Returns at most about `limit` times that are round on the clock.
 * @param {Stay} stay
 * @param {number} start_s
 * @param {number} stop_s
 * @param {number} limit
 */
export function ticks(stay, start_s, stop_s, limit) {
  const least_s = (stop_s - start_s) / limit;
  const step_s = TICK_STEPS_S.find((step) => step >= least_s) ?? Math.ceil(least_s / DAY_S) * DAY_S;
  /** @type {number[]} */
  const times = [];
  stay.recordings.forEach(({ clock_s, offset_s }, index) => {
    const until_s = Math.min(stop_s + 1e-3, stay.recordings[index + 1]?.offset_s ?? Infinity);
    const shift_s = (clock_s ?? 0) - offset_s;
    const first_s = Math.ceil((Math.max(start_s, offset_s) + shift_s) / step_s) * step_s - shift_s;
    for (let time_s = first_s; time_s < until_s; time_s += step_s) {
      if (time_s - (times.at(-1) ?? -Infinity) > 0.99 * least_s) times.push(time_s);
    }
  });
  return times;
}

/**
 * Returns where a long gap is drawn short: the next recording's start, and the seconds that are left out.
 * @param {Stay} stay
 * @param {Span} zoom
 */
function cuts({ recordings }, { onset_s, end_s }) {
  return recordings.flatMap((later, index) => {
    const [earlier, time_s] = [recordings[index - 1], later.offset_s];
    if (!earlier?.is_dated || !later.is_dated || time_s <= onset_s || time_s >= end_s) return [];
    const skipped_s = onClock(later, time_s) - onClock(earlier, time_s);
    return skipped_s > DAY_S ? [{ time_s, skipped_s }] : [];
  });
}

/**
 * Returns the time that passes in a view, with every gap at its true length.
 * @param {Stay} stay
 * @param {Span} zoom
 */
export const trueLength = (stay, zoom) =>
  cuts(stay, zoom).reduce((sum, { skipped_s }) => sum + skipped_s, zoom.end_s - zoom.onset_s);

/**
 * Returns what is written along the timeline, and at which pixel from its left end. A date stands at each
 * midnight and after each gap that is drawn short. Undated recordings have unrelated clocks, so in a view
 * of several they get their numbers and no times.
 * @param {Stay} stay
 * @param {Span} zoom
 * @param {number} width
 */
export function timelineLabels(stay, zoom, width) {
  const { onset_s, end_s } = zoom;
  const pixel = (/** @type {number} */ time_s) => ((time_s - onset_s) * width) / (end_s - onset_s);
  const shown = stay.recordings.filter(
    (one) => one.offset_s < end_s && one.offset_s + one.duration_s > onset_s,
  );
  const numbered = shown.length > 1 ? shown.filter(({ is_dated }) => !is_dated) : [];
  const times = ticks(stay, onset_s, end_s, width / TICK_WIDTH).filter(
    (time_s) => !numbered.length || recordingAt(stay, time_s).is_dated,
  );
  const midnights = times.filter(
    (time_s) => recordingAt(stay, time_s).is_dated && formatClock(stay, time_s) === "00:00:00",
  );
  const days = new Set([...midnights, ...cuts(stay, zoom).map(({ time_s }) => time_s)]);

  /** @type {{ kind: "day" | "time" | "number", text: string, time_s: number, x: number }[]} */
  const labels = [];
  for (const time_s of [...days].sort((a, b) => a - b)) {
    // A date gives way to the one before it, as long as it stays beside its line.
    const x = Math.max(pixel(time_s), (labels.at(-1)?.x ?? -Infinity) + LABEL_WIDTH);
    if (x <= pixel(time_s) + LABEL_WIDTH)
      labels.push({ kind: "day", text: formatDay(stay, time_s), time_s, x });
  }
  for (const { offset_s, duration_s } of numbered) {
    const [left, right] = [Math.max(offset_s, onset_s), Math.min(offset_s + duration_s, end_s)].map(pixel);
    const text = formatDay(stay, offset_s);
    if (right - left > 20) labels.push({ kind: "number", text, time_s: offset_s, x: (left + right) / 2 });
  }
  for (const time_s of times) {
    const [clock, x] = [formatClock(stay, time_s), pixel(time_s)];
    if (labels.every((label) => Math.abs(label.x - x) >= LABEL_WIDTH))
      labels.push({ kind: "time", text: end_s - onset_s > 900 ? clock.slice(0, -3) : clock, time_s, x });
  }
  const hasFirstDay = !numbered.length || recordingAt(stay, onset_s).is_dated;
  return { firstDay: hasFirstDay ? formatDay(stay, onset_s) : "", labels };
}

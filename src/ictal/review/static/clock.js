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

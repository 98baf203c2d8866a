// Times are seconds from the recording's start. `clock_s` is its time of day, or null if that is unknown.

const DAY_S = 86400;
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY_S];

export function formatElapsed(time_s) {
  const whole = Math.floor(time_s + 1e-6);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}

export function formatClock(recording, time_s) {
  return formatElapsed(recording.clock_s === null ? time_s : (recording.clock_s + time_s + 1e-6) % DAY_S);
}

// Reads a time of day as the axis shows it, or seconds from the start. In a recording of several days, a time
// of day means the one nearest to `near_s`. Returns null for what is neither, or lies outside the recording.
export function parseTime(recording, text, near_s) {
  const clock = /^(\d+):([0-5]\d)(?::([0-5]\d))?$/.exec(text);
  const candidates = /^\d+(\.\d+)?$/.test(text) ? [Number(text)] : [];
  if (clock) {
    const typed_s = clock[1] * 3600 + clock[2] * 60 + Number(clock[3] ?? 0);
    if (recording.clock_s === null) candidates.push(typed_s);
    else for (let day_s = typed_s - recording.clock_s; day_s <= recording.duration_s; day_s += DAY_S) candidates.push(day_s);
  }
  const inside = candidates.filter((time_s) => time_s > -1 && time_s <= recording.duration_s);
  return inside.sort((a, b) => Math.abs(a - near_s) - Math.abs(b - near_s))[0] ?? null;
}

// Returns at most about `limit` times that are round on the clock.
export function ticks(recording, start_s, stop_s, limit) {
  const least_s = (stop_s - start_s) / limit;
  const step_s = TICK_STEPS_S.find((step) => step >= least_s) ?? Math.ceil(least_s / DAY_S) * DAY_S;
  const offset_s = recording.clock_s ?? 0;
  const times = [];
  for (let time_s = Math.ceil((start_s + offset_s) / step_s) * step_s - offset_s; time_s <= stop_s; time_s += step_s) {
    times.push(time_s);
  }
  return times;
}

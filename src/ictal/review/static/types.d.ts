// What the server sends. Times are seconds on the subject's timeline, unless they are said to be on a clock.

type Mode = "own" | "similar" | "compare";
type Status = "accepted" | "rejected" | "undecided" | "unsure" | "disputed" | "suggestion";

interface Span {
  onset_s: number;
  end_s: number;
}

interface Opinion extends Span {
  reviewer: string;
  status: Status;
  label: string;
}

interface Finding extends Opinion {
  id: string;
  /** Changes with every decision, so that the server can refuse one made on an outdated view. */
  version: string;
  /** The index of each recording that it runs through. */
  recordings: number[];
  time: string;
  confidence: number | null;
  channels: string[];
  side: string;
  is_added: boolean;
  is_prolonged: boolean;
  /** Whether it waits for this reviewer, in a recording that can be shown. */
  is_open: boolean;
  is_settled: boolean;
  opinions: Opinion[];
  missed_by: string[];
  /** Among similar events: the onset of the accepted seizure that it is most like. */
  example_s: number | null;
}

interface Recording {
  name: string;
  offset_s: number;
  duration_s: number;
  /** The start: seconds from 1970 on the recorder's clock if it is dated, from midnight if not, else null. */
  clock_s: number | null;
  is_dated: boolean;
  is_reviewed: boolean;
  problem: string;
  n_set_aside: number;
}

interface Stay {
  subject: string;
  /** Changes when a recording is added, moved in time or replaced. */
  layout: string;
  duration_s: number;
  recordings: Recording[];
}

interface Subject {
  name: string;
  n_events: number;
  n_open: number;
  n_unsure: number;
  n_problems: number;
  /** Recordings that no detector has seen, and that the reviewer has not marked as reviewed. */
  n_unread: number;
}

interface Step {
  entry: string;
  text: string;
}

interface State {
  reviewer: string;
  others: string[];
  mode: Mode;
  subjects: Subject[];
  stay: Stay;
  findings: Finding[];
  undo: Step | null;
  redo: Step | null;
  /** The event that the request acted on, and where to find it. */
  changed: { id: string | null; at_s: number } | null;
  notice: string;
}

interface Trace {
  name: string;
  row: number;
  colour: string;
  first_s: number;
  step_s: number;
  own_spacing_uv: number | null;
  /** Little-endian float32 in base 64. */
  values: string;
}

interface Page {
  start_s: number;
  stop_s: number;
  montage: string;
  montages: string[];
  spacing_uv: number;
  spacings_uv: number[];
  /** What has no EEG to draw, and what the detector did not judge, each with its reason. */
  blank: Reason[];
  unjudged: Reason[];
  traces: Trace[];
}

interface Reason extends Span {
  reason: string;
}

interface Hemisphere {
  side: "left" | "right" | "other";
  colour: string;
  lower_uv: (number | null)[];
  upper_uv: (number | null)[];
  /** The spectrogram as RGBA bytes in base 64: a row for each frequency, the highest first. */
  image: string;
}

interface Trends {
  start_s: number;
  step_s: number;
  window_s: number;
  top_hz: number;
  hemispheres: Hemisphere[];
  asymmetry: (number | null)[];
  probability: (number | null)[];
  threshold: number | null;
  unjudged: Reason[];
}

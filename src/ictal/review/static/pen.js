// What the traces and the trends draw with.

export const LEFT = 104;
export const RIGHT = 60;
export const INK = "#1b1f24";
export const FAINT = "#59626d";
export const GRID = "#d5d9de";
export const NO_DATA = "#e4e7eb";
export const NOT_JUDGED = "#8d6e4f";
export const CURSOR = "#7a3fc4";
export const STATUS_COLOURS = {
  undecided: "#d98a00",
  suggestion: "#0e8a9c",
  accepted: "#1a9850",
  rejected: "#7b848e",
  unsure: "#2b7bba",
  disputed: "#c2257c",
};

/** @typedef {ReturnType<typeof timeAxis>} Axis */

/**
 * Maps between pixels and the times from `start_s` to `stop_s`.
 * @param {HTMLElement} canvas
 * @param {number} start_s
 * @param {number} stop_s
 */
export function timeAxis(canvas, start_s, stop_s) {
  const width = canvas.clientWidth - LEFT - RIGHT;
  const perSecond = width / (stop_s - start_s);
  return {
    width,
    perSecond,
    x: (/** @type {number} */ time_s) => LEFT + (time_s - start_s) * perSecond,
    time: (/** @type {number} */ x) => start_s + Math.min(Math.max(x - LEFT, 0), width) / perSecond,
  };
}

/** @param {string} base64 */
export function decodeBytes(base64) {
  const text = atob(base64);
  const bytes = new Uint8ClampedArray(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/** Clears a canvas, and draws on it in CSS pixels at the screen's own resolution. */
export class Pen {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.textBaseline = "middle";
    this.height = canvas.clientHeight;
    this.box("#fff", 0, 0, canvas.clientWidth, this.height);
  }

  /**
   * @param {string} colour
   * @param {[x: number, y: number, width: number, height: number]} place
   */
  box(colour, ...place) {
    this.context.fillStyle = colour;
    this.context.fillRect(...place);
  }

  /**
   * Fills a span of time, at least `least` pixels wide so that a short one shows in a week.
   * @param {string} colour
   * @param {Axis} axis
   * @param {Span} span
   * @param {number} y
   * @param {number} height
   */
  span(colour, axis, { onset_s, end_s }, y, height, least = 1) {
    const left = Math.floor(Math.max(axis.x(onset_s), -least));
    const right = Math.floor(Math.min(axis.x(end_s), 2 * LEFT + axis.width));
    if (right >= left) this.box(colour, left, y, Math.max(right - left, least), height);
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {{ colour?: string, align?: CanvasTextAlign, bold?: boolean, size?: number, room?: number }} style
   */
  write(text, x, y, { colour = FAINT, align = "left", bold = false, size = 12, room } = {}) {
    const font = `${bold ? 700 : 400} ${size}px system-ui, sans-serif`;
    Object.assign(this.context, { fillStyle: colour, textAlign: align, font });
    this.context.fillText(text, x, y, room);
  }

  /**
   * Runs `draw` so that it can't paint over the margins.
   * @param {Axis} axis
   * @param {() => void} draw
   */
  within(axis, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(LEFT, 0, axis.width + 1, this.height);
    this.context.clip();
    draw();
    this.context.restore();
  }
}

// What the page knows, and how it asks the server.

export const view = {
  /** @type {State | null} */
  state: null,
  /** @type {string | null} */
  selectedId: null,
  /** @type {Opinion & { id?: string } | null} An event as the pointer has it, before it is saved. */
  dragged: null,
  /** The onset of the seizure that was last shown beside a similar event. */
  example_s: 0,
  start_s: 0,
  cursor_s: 0,
  /** @type {Span} The part of the timeline that the trends show. */
  zoom: { onset_s: 0, end_s: 1 },
  /** The montage that the reviewer chose. Until then, each recording opens in its own. */
  montage: "",
};

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ (element(id));
/** @param {string} id */
export const list = (id) => /** @type {HTMLSelectElement} */ (element(id));
/** @param {string} id */
export const canvas = (id) => /** @type {HTMLCanvasElement} */ (element(id));

export function current() {
  if (!view.state) throw new Error("Nothing is open. Reload the page.");
  return view.state;
}

export const pageLength = () => Number(list("length").value);
export const selectedFinding = () => view.state?.findings.find(({ id }) => id === view.selectedId);

/** Returns the seizure to show beside a similar event. Once that is decided, the last one stays. */
export function exampleFinding() {
  if (view.state?.mode !== "similar") return undefined;
  const accepted = view.state.findings.filter(({ status }) => status === "accepted");
  view.example_s = selectedFinding()?.example_s ?? view.example_s;
  return accepted.find(({ end_s }) => view.example_s < end_s) ?? accepted[0];
}

/** @param {Span} span */
export const isOnPage = ({ onset_s, end_s }) => onset_s < view.start_s + pageLength() && end_s > view.start_s;

/** What a request must say of the page, so that the server can tell whether it is out of date. */
export function whereabouts() {
  const { stay, mode } = current();
  return { subject: stay.subject, layout: stay.layout, mode };
}

/** The server refused a request because the page no longer shows what is on the disk. */
export class Outdated extends Error {}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Run ictal review again, and open the address it prints.");
  });
  const answer = await response.json();
  if (!response.ok) throw new (response.status === 409 ? Outdated : Error)(answer.error);
  return answer;
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} query
 */
export function get(path, query) {
  return request(
    `${path}?${new URLSearchParams(Object.entries(query).map(([name, value]) => [name, `${value}`]))}`,
  );
}

/**
 * @param {string} path
 * @param {object} fields
 */
export function post(path, fields) {
  const body = JSON.stringify({ ...whereabouts(), ...fields });
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body });
}

/**
 * A decision that was not saved has a banner of its own, which the next key must not hide.
 * @param {unknown} error
 * @param {"problem" | "unsaved"} banner
 */
export function showProblem(error, banner = "problem") {
  Object.assign(element(banner), {
    textContent: error instanceof Error ? error.message : "",
    hidden: !error,
  });
}

/** @param {string} text */
export function say(text) {
  element("status").textContent = text;
}

// The exchange with the server. Requests go one at a time, so that replies come in order.

/** @import { Action, Reply } from "./state.d.ts" */

const POLL_WHILE_WORKING_MS = 80;
const POLL_WHILE_IDLE_MS = 400;

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** @type {number | null} */
let knownVersion = null;
/** @type {string | null} */
let design = null;
let timer = 0;
/** @type {(reply: Reply | null, action: Action | null) => void} */
let listener = () => {};

/** @param {string} path */
export function address(path) {
  return path + location.search;
}

/** @param {typeof listener} show Gets each reply, and `null` if the server does not answer. */
export function connect(show) {
  listener = show;
  send(null);
}

/** @param {string | null} name The design whose controls are wanted, or `null` for all. */
export function askForControlsOf(name) {
  design = name;
  send(null, true);
}

/**
 * @param {Action | null | (() => Action | null)} action A function is called when its turn comes.
 * @param {boolean} [wantsState] Whether the state is wanted even if it has not changed.
 * @returns {Promise<Reply | null>}
 */
export function send(action, wantsState = false) {
  const reply = queue.then(() => exchange(typeof action === "function" ? action() : action, wantsState));
  queue = reply.catch(reportError);
  return reply;
}

/** @param {Action} action Is sent even though the page is closing. */
export function sendOnLeaving(action) {
  post(action, { keepalive: true }).catch(() => {});
}

/**
 * @param {Action | null} action
 * @param {boolean} wantsState
 */
async function exchange(action, wantsState) {
  if (wantsState) knownVersion = null;
  const reply = await post(action, {}).then(read).catch(() => null);
  knownVersion = reply?.state?.version ?? knownVersion;
  const isWorking = Object.keys(reply?.progress ?? {}).length > 0;
  clearTimeout(timer);
  timer = setTimeout(() => send(null), isWorking ? POLL_WHILE_WORKING_MS : POLL_WHILE_IDLE_MS);
  listener(reply, action);
  return reply;
}

/**
 * @param {Action | null} action
 * @param {RequestInit} options
 */
function post(action, options) {
  return fetch(address("/state"), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ known: knownVersion, design, action }),
    ...options,
  });
}

/**
 * @param {Response} response
 * @returns {Promise<Reply | null>} `null` from another workbench, which has taken over the port.
 */
async function read(response) {
  if (response.ok) return response.json();
  if (response.status === 403) return null;
  return { state: null, progress: {}, refusal: await response.text() };
}

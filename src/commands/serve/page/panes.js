// The panels of answers. The server writes their HTML, in which it has escaped all that users wrote.

/** @import { Pane, Reply, State, Status } from "./state.d.ts" */
import { find, offerDesigns, selectTab, showText } from "./dom.js";
import { address, send } from "./server.js";

/** @type {Record<Status, string>} */
const STATUS = {
  running: "Simulating…",
  provisional: "Provisional: one replication, not yet judged.",
  trying_fixes: "Judged. Trying fixes…",
  done: "Done.",
  stopped: "Stopped before its end.",
  stopped_provisional: "Provisional: stopped before it was judged.",
  outdated: "Out of date: the scenario has changed since.",
  failed: "Failed.",
};
const COPIED_FOR_MS = 1500;

const panels = Array.from(document.querySelectorAll("div[data-command]")).filter((panel) => panel instanceof HTMLElement);
/** @type {WeakMap<Element, string>} */
const shownHtml = new WeakMap();

export function startPanes() {
  for (const panel of panels) {
    const command = panel.dataset.command ?? "";
    const answer = find(".answer", HTMLElement, panel);
    answer.before(find("#pane-head", HTMLTemplateElement).content.cloneNode(true));
    answer.after(find("#pane-foot", HTMLTemplateElement).content.cloneNode(true));

    const design = find(".toolbar select", HTMLSelectElement, panel);
    design.hidden = !panel.dataset.all;
    const start = find(".start", HTMLButtonElement, panel);
    start.textContent = panel.dataset.start ?? "";
    start.addEventListener("click", () => send({ kind: "start", command, design: design.value || null }));
    find(".stop", HTMLElement, panel).addEventListener("click", () => send({ kind: "stop", command }));
    find(".copy", HTMLElement, panel).addEventListener("click", () => copyCommand(panel));
    find(".export a", HTMLAnchorElement, panel).href = address(`/report/${command}`);
    answer.addEventListener("click", takeOffer);
  }
}

/** @param {State} state */
export function showPanes(state) {
  for (const panel of panels) {
    const pane = state.panes[panel.dataset.command ?? ""];
    if (panel.dataset.all) {
      offerDesigns(find(".toolbar select", HTMLSelectElement, panel), panel.dataset.all, state.designs);
    }
    panel.dataset.status = pane?.status ?? "none";
    showButtons(panel, pane, state.mistake === null);
    showText(find(".status", HTMLElement, panel), pane && STATUS[pane.status]);
    showText(find(".error", HTMLElement, panel), pane?.error);
    showParts(panel, pane);
    showExport(panel, pane);
  }
}

/** @param {Reply["progress"]} progress */
export function showProgress(progress) {
  for (const panel of panels) {
    const share = progress[panel.dataset.command ?? ""];
    const bar = find("progress", HTMLProgressElement, panel);
    bar.hidden = share === undefined;
    bar.value = share ?? 0;
  }
}

/**
 * @param {HTMLElement} panel
 * @param {Pane | undefined} pane
 * @param {boolean} isValid Whether the scenario is free of mistakes.
 */
function showButtons(panel, pane, isValid) {
  const start = find(".start", HTMLButtonElement, panel);
  const stop = find(".stop", HTMLButtonElement, panel);
  const focused = document.activeElement;
  const isRunning = ["running", "provisional", "trying_fixes"].includes(pane?.status ?? "");
  const runsUnasked = panel.dataset.command === "run" && (pane?.status === "done" || !isValid);
  start.hidden = isRunning || runsUnasked;
  start.disabled = !isValid;
  stop.hidden = !isRunning;
  if (focused === start || focused === stop) (isRunning ? stop : start).focus();
}

/**
 * While a new answer is on its way the old one stays, greyed, so that the page does not jump.
 * @param {HTMLElement} panel
 * @param {Pane | undefined} pane
 */
function showParts(panel, pane) {
  const isOld = !pane?.parts || pane.status === "outdated";
  const answer = find(".answer", HTMLElement, panel);
  answer.classList.toggle("old", isOld);
  for (const part of answer.querySelectorAll("[data-part]")) {
    const html = pane?.parts?.[part.getAttribute("data-part") ?? ""];
    if (html !== undefined && html !== shownHtml.get(part)) replaceHtml(part, html);
  }
  for (const button of answer.querySelectorAll("button")) button.disabled = isOld;
}

/**
 * What the reader has unfolded stays so.
 * @param {Element} part
 * @param {string} html
 */
function replaceHtml(part, html) {
  const open = Array.from(part.querySelectorAll("section > details[open]"), (fold) => fold.parentElement?.id);
  part.innerHTML = html;
  shownHtml.set(part, html);
  for (const fold of part.querySelectorAll("section > details")) {
    fold.toggleAttribute("open", open.includes(fold.parentElement?.id));
  }
}

/**
 * @param {HTMLElement} panel
 * @param {Pane | undefined} pane
 */
function showExport(panel, pane) {
  const line = pane?.commandLine;
  find(".export", HTMLElement, panel).hidden = !pane?.parts || pane.status === "outdated";
  showText(find(".export code", HTMLElement, panel), line ?? "There is a command line once you have saved.");
  find(".copy", HTMLElement, panel).hidden = !line;
  find(".export a", HTMLElement, panel).hidden = !pane?.hasReport;
}

/** @param {HTMLElement} panel */
async function copyCommand(panel) {
  await navigator.clipboard.writeText(find(".export code", HTMLElement, panel).textContent ?? "");
  const button = find(".copy", HTMLElement, panel);
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), COPIED_FOR_MS);
}

/** @param {MouseEvent} event */
async function takeOffer({ target }) {
  if (!(target instanceof HTMLButtonElement)) return;
  if ("keepAsBefore" in target.dataset) send({ kind: "keep_as_before" });
  if (!target.dataset.set) return;
  const reply = await send({ kind: "apply", set: JSON.parse(target.dataset.set) });
  if (!reply || reply.refusal) return;
  const answerTab = find("#run-tab", HTMLElement);
  selectTab(answerTab);
  answerTab.focus();
  find("#run-panel", HTMLElement).scrollTop = 0;
}

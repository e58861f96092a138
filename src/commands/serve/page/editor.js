// The scenario's text, with its line numbers and its mistake.

/** @import { Action, State } from "./state.d.ts" */
import { create, find, selectTab, showText } from "./dom.js";
import { send, sendOnLeaving } from "./server.js";

/** Half a word is mostly a mistake, so the text is sent when the typing pauses. */
const PAUSE_MS = 200;

const area = find("#text", HTMLTextAreaElement);
const numbers = find("#line-numbers", HTMLElement);
const goToMistake = find("#go-to-mistake", HTMLButtonElement);

/** The last text of the area that the server has taken in. Any other is typing still to send. */
let synced = "";
/** @type {number | null} */
let lineAtFault = null;
let timer = 0;

export function startEditor() {
  area.addEventListener("input", () => {
    numberLines();
    clearTimeout(timer);
    timer = setTimeout(sendTyping, PAUSE_MS);
  });
  area.addEventListener("blur", sendTyping);
  area.addEventListener("scroll", () => (numbers.scrollTop = area.scrollTop));
  goToMistake.addEventListener("click", selectLineAtFault);
  addEventListener("pagehide", () => {
    const action = typing();
    if (action) sendOnLeaving(action);
  });
}

/** Comes before any action that is to apply to the text as it is on screen. */
export function sendTyping() {
  clearTimeout(timer);
  send(typing);
}

/** @param {string} text The server has taken this typing in. */
export function markAsSent(text) {
  synced = text;
}

/** @param {State} state */
export function showEditor(state) {
  if (area.value === synced) {
    replaceText(state.text);
    synced = area.value;
  }
  lineAtFault = state.mistake?.line ?? null;
  area.ariaInvalid = String(state.mistake !== null);
  find("#mistake", HTMLElement).hidden = state.mistake === null;
  showText(find("#mistake-text", HTMLElement), state.mistake?.text);
  showText(goToMistake, lineAtFault === null ? null : `Go to line ${lineAtFault}`);
  numberLines();
}

/** @returns {Action | null} */
function typing() {
  return area.value === synced ? null : { kind: "type", base: synced, text: area.value };
}

/** @param {string} text Takes the place of the area's, whose caret stays. */
function replaceText(text) {
  if (area.value === text) return;
  const { selectionStart, scrollTop } = area;
  area.value = text;
  area.setSelectionRange(selectionStart, selectionStart);
  area.scrollTop = scrollTop;
}

function numberLines() {
  const count = area.value.split("\n").length;
  while (numbers.children.length > count) numbers.lastChild?.remove();
  while (numbers.children.length < count) numbers.append(create("div", {}, `${numbers.children.length + 1}`));
  numbers.querySelector(".at-fault")?.classList.remove("at-fault");
  if (lineAtFault !== null) numbers.children[lineAtFault - 1]?.classList.add("at-fault");
  numbers.scrollTop = area.scrollTop;
}

function selectLineAtFault() {
  if (lineAtFault === null) return;
  selectTab(find("#text-tab", HTMLElement));
  const lines = area.value.split("\n");
  const end = lines.slice(0, lineAtFault).join("\n").length;
  area.focus();
  area.setSelectionRange(end - (lines[lineAtFault - 1]?.length ?? 0), end);
  const lineHeight = parseFloat(getComputedStyle(area).lineHeight);
  area.scrollTop = lineAtFault * lineHeight - area.clientHeight / 2;
}

// Wires the page together: the header, the dialog that saves, and the showing of each reply.

/** @import { Action, Reply, State } from "./state.d.ts" */
import { showControls, startControls } from "./controls.js";
import { create, find, showText, startTabs } from "./dom.js";
import { markAsSent, sendTyping, showEditor, startEditor } from "./editor.js";
import { showPanes, showProgress, startPanes } from "./panes.js";
import { connect, send } from "./server.js";
import { showTimelines, startTimelines } from "./timelines.js";

const dialog = find("#save-dialog", HTMLDialogElement);
/** @param {string} id */
const button = (id) => find(`#${id}`, HTMLButtonElement);

/** @type {State | null} */
let latest = null;
/** The difference that the dialog shows. The server saves only if that is still the difference. */
let patchShown = "";

/**
 * @param {Reply | null} reply
 * @param {Action | null} action
 */
function show(reply, action) {
  find("#offline", HTMLElement).hidden = reply !== null;
  if (reply === null) return;
  if (action?.kind === "type" && !reply.refusal) markAsSent(action.text);
  if (action) {
    const place = find(action.kind === "save" ? "#save-refusal" : "#refusal", HTMLElement);
    showText(place, reply.refusal && `Not done: ${reply.refusal}.`);
  }
  showProgress(reply.progress);
  if (reply.state === null) return;
  latest = reply.state;
  showHeader(latest);
  showEditor(latest);
  showControls(latest);
  showPanes(latest);
  showTimelines(latest.timelines);
}

/** @param {State} state */
function showHeader({ path, patch, canUndo, canRedo, newsOfFile }) {
  document.title = `${patch ? "• " : ""}${path} – brokersim`;
  showText(find("#path", HTMLElement), path);
  showText(find("#saved", HTMLElement), patch ? "Unsaved changes" : "Saved");
  showText(find("#news", HTMLElement), newsOfFile);
  button("undo").disabled = !canUndo;
  button("redo").disabled = !canRedo;
  button("revert").disabled = !patch;
  button("save").disabled = !patch;
}

/** Shows the difference, once the server has all that was typed. */
async function offerToSave() {
  // A control sends its value when it loses the focus.
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
  sendTyping();
  await send(null);
  showText(find("#save-refusal", HTMLElement), null);
  if (latest?.patch) {
    showPatch(latest);
    dialog.showModal();
  }
}

/** @param {State} state */
function showPatch({ patch, isUtf8 }) {
  patchShown = patch ?? "";
  const lines = patchShown.split("\n").slice(2, -1);
  const tag = (/** @type {string} */ line) => (line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "span");
  find("#patch", HTMLElement).replaceChildren(...lines.map((line) => create(tag(line), {}, `${line}\n`)));
  find("#encoding", HTMLElement).hidden = isUtf8;
}

async function save() {
  const reply = await send({ kind: "save", patch: patchShown });
  if (reply?.refusal && latest) showPatch(latest);
  else dialog.close();
}

/** @param {KeyboardEvent} event */
function followShortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || dialog.open) return;
  const key = event.key.toLowerCase();
  if (key === "s") {
    offerToSave();
  } else if (key === "z" || key === "y") {
    sendTyping();
    send({ kind: key === "y" || event.shiftKey ? "redo" : "undo" });
  } else {
    return;
  }
  event.preventDefault();
}

for (const kind of /** @type {const} */ (["undo", "redo", "revert"])) {
  button(kind).addEventListener("click", () => send({ kind }));
}
button("save").addEventListener("click", offerToSave);
button("confirm-save").addEventListener("click", save);
button("cancel-save").addEventListener("click", () => dialog.close());
addEventListener("keydown", followShortcut);

startTabs();
startEditor();
startControls();
startPanes();
startTimelines();
connect(show);

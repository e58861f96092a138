// The controls. They are built anew only when their keys change, so that focus and typing stay.

/** @import { Control, Group, State } from "./state.d.ts" */
import { create, find, offerDesigns } from "./dom.js";
import { askForControlsOf, send } from "./server.js";

/** The slider of the traffic goes from a quarter to eight times, by its logarithm. */
const SLIDER = { min: "-2", max: "3", step: "0.125" };

const scope = find("#scope", HTMLSelectElement);
const container = find("#controls", HTMLFieldSetElement);
const slider = create("input", { type: "range", "aria-label": "Traffic", ...SLIDER });

/** @type {Map<string, HTMLInputElement | HTMLSelectElement>} */
const fields = new Map();
/** @type {Set<Element>} The fields that hold typing which has not been sent. */
const beingTyped = new Set();
let builtFor = "";

export function startControls() {
  scope.addEventListener("change", () => askForControlsOf(scope.value || null));
  const times = () => String(Number((2 ** slider.valueAsNumber).toPrecision(3)));
  slider.addEventListener("input", () => {
    beingTyped.add(slider);
    const field = fields.get("traffic");
    if (field) field.value = times();
  });
  slider.addEventListener("change", () => turn(slider, "traffic", times()));
}

/** @param {State} state */
export function showControls({ controls: groups, designs }) {
  container.disabled = groups === null;
  if (groups === null) return;
  const chosen = scope.value;
  offerDesigns(scope, "all designs", designs);
  if (scope.value !== chosen) askForControlsOf(null);

  const shape = JSON.stringify(groups, ["section", "title", "controls", "key", "label", "choices"]);
  if (shape !== builtFor) build(groups);
  builtFor = shape;
  groups.flatMap((group) => group.controls).forEach(showValue);
}

/** @param {Group[]} groups */
function build(groups) {
  const focused = document.activeElement?.getAttribute("name");
  fields.clear();
  beingTyped.clear();
  container.replaceChildren();
  for (const [index, { section, title, controls }] of groups.entries()) {
    if (section !== groups[index - 1]?.section) container.append(create("h2", {}, section));
    const group = create("fieldset", {}, ...controls.map(labelledField));
    if (title) group.prepend(create("legend", {}, title));
    if (controls[0].key === "traffic") group.firstChild?.after(slider);
    group.classList.toggle("of-consumer", title !== "");
    container.append(group);
  }
  if (focused) fields.get(focused)?.focus();
}

/** @param {Control} control */
function labelledField({ key, label, isNumber, choices }) {
  const field =
    choices.length > 0
      ? create("select", {}, ...choices.map((choice) => new Option(choice, choice)))
      : create("input", { type: isNumber ? "number" : "text", min: "0", step: "any", autocomplete: "off" });
  field.name = key;
  field.addEventListener("input", () => beingTyped.add(field));
  field.addEventListener("blur", () => beingTyped.delete(field));
  field.addEventListener("change", () => turn(field, key, field.value));
  fields.set(key, field);
  return create("label", { title: key }, create("span", {}, label), field);
}

/** @param {Control} control */
function showValue({ key, value, placeholder }) {
  const field = fields.get(key);
  if (!field || beingTyped.has(field)) return;
  if (key === "traffic") {
    if (beingTyped.has(slider)) return;
    slider.valueAsNumber = Math.log2(Number(value) > 0 ? Number(value) : 1);
    slider.ariaValueText = `${value || 1} times`;
  }
  field.value = value;
  field.setAttribute("placeholder", placeholder);
}

/**
 * @param {HTMLInputElement | HTMLSelectElement} field
 * @param {string} key
 * @param {string} value
 */
function turn(field, key, value) {
  // A number field gives no text for what is no number, and no text would remove the key.
  if (field.validity.badInput) {
    field.reportValidity();
    return;
  }
  const design = scope.value || null;
  send(() => {
    beingTyped.delete(field);
    return { kind: "turn", design, key, value };
  });
}

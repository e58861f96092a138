// Small helpers for the document, and its tabs.

/**
 * The element that `selector` finds, which the page is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * A new element. Strings among its children are text, and never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function create(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Shows `text`, or hides the element if there is none. The same text is not set again, which a
 * screen reader would read again.
 * @param {HTMLElement} element
 * @param {string | null | undefined} text
 */
export function showText(element, text) {
  if (element.textContent !== (text ?? "")) element.textContent = text ?? "";
  element.hidden = !text;
}

/**
 * Has `select` offer all designs, under the name `all`, and each by itself. Its choice is kept.
 * @param {HTMLSelectElement} select
 * @param {string} all
 * @param {string[]} designs
 */
export function offerDesigns(select, all, designs) {
  const offered = Array.from(select.options, (option) => option.value);
  if (designs.length === 0 || JSON.stringify(offered) === JSON.stringify(["", ...designs])) return;
  const chosen = select.value;
  select.replaceChildren(new Option(all, ""), ...designs.map((name) => new Option(name, name)));
  select.value = designs.includes(chosen) ? chosen : "";
}

/** @param {Element} chosen A tab, whose panel is to be shown. */
export function selectTab(chosen) {
  const list = chosen.parentElement;
  for (const tab of list?.children ?? []) {
    tab.ariaSelected = String(tab === chosen);
    tab.setAttribute("tabindex", tab === chosen ? "0" : "-1");
    find(`#${tab.getAttribute("aria-controls")}`, HTMLElement).hidden = tab !== chosen;
  }
  sessionStorage.setItem(`tab of ${list?.ariaLabel}`, chosen.id);
}

/** Makes each list of tabs follow clicks and the arrow keys, and open where it was before a reload. */
export function startTabs() {
  for (const list of document.querySelectorAll("[role=tablist]")) {
    const tabs = Array.from(list.querySelectorAll("button"));
    for (const [index, tab] of tabs.entries()) {
      tab.addEventListener("click", () => selectTab(tab));
      tab.addEventListener("keydown", (event) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (step === undefined) return;
        const next = tabs[(index + step + tabs.length) % tabs.length];
        selectTab(next);
        next.focus();
      });
    }
    const remembered = sessionStorage.getItem(`tab of ${list.ariaLabel}`);
    selectTab(tabs.find((tab) => tab.id === remembered) ?? tabs[0]);
  }
}

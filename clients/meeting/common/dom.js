// Builds elements. Text only ever enters the page as a text node or a property, never as markup.

export const $ = (selector) => document.querySelector(selector);

/** `h("button.quiet", { onclick }, "Name")`. Properties are optional; false, null and "" are left out. */
export function h(tagAndClasses, ...rest) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const button = (label, onclick, kind = "plain", more = {}) =>
  h(`button.${kind}`, { type: "button", onclick, ...more }, label);

export const badge = (text, tone = "neutral") => h(`span.badge.${tone}`, text);

/** A list of [term, description]; those without a description are left out. */
export const facts = (...pairs) =>
  h("dl.facts", pairs.map(([term, value]) => value && h("div", h("dt", term), h("dd", value))));

export function chooseFiles(accept, multiple = false) {
  return new Promise((resolve) => {
    const settle = () => resolve([...input.files]);
    const input = h("input", { type: "file", accept, multiple, onchange: settle, oncancel: settle });
    input.click();
  });
}

/** Rewriting equal text would have a screen reader say it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setVariables(element, variables) {
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(`--${name}`, value);
  return element;
}

/** Keeps a child for each item and leaves unchanged ones alone, so that focus and clicks survive a redraw. */
export class Rows {
  #rows = new Map();

  /** `create(item)` gives an element. `update(element, item)` runs then, and whenever `looks(item)` changes. */
  constructor(parent, { key, looks = JSON.stringify, create, update }) {
    Object.assign(this, { parent, key, looks, create, update });
  }

  show(items) {
    const wanted = new Map(items.map((item) => [this.key(item), item]));
    for (const [key, { element }] of this.#rows) {
      if (wanted.has(key)) continue;
      element.remove();
      this.#rows.delete(key);
    }
    let next = this.parent.firstChild;
    for (const [key, item] of wanted) {
      if (!this.#rows.has(key)) this.#rows.set(key, { element: this.create(item) });
      const [row, looks] = [this.#rows.get(key), this.looks(item)];
      if (row.looks !== looks) this.update(row.element, item);
      row.looks = looks;
      if (row.element === next) next = next.nextSibling;
      else this.parent.insertBefore(row.element, next);
    }
  }
}

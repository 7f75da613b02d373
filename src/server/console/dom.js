// Builds and swaps elements. A string only ever becomes a text node, so stored text cannot become markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | ((event: Event) => void)>} [attributes] A function is a listener.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (typeof value === "boolean") element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

/**
 * An element of index.html.
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @returns {Kind}
 */
export function byId(id) {
  return /** @type {Kind} */ (document.getElementById(id));
}

/**
 * Replaces an element's children. A refresh must not disturb the reader, so equal ones stay, and so does the focus.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 * @returns {void}
 */
export function update(parent, children) {
  const old = parent.childNodes;
  if (old.length === children.length && children.every((child, index) => child.isEqualNode(old[index]))) return;

  const controls = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button")]);
  const focused = controls().findIndex((control) => control === document.activeElement);
  parent.replaceChildren(...children);
  if (focused >= 0) (controls()[focused] ?? parent).focus({ preventScroll: true });
}

// Builds elements. Strings only ever become text nodes, so the user's text is never markup.

/**
 * @typedef {Node | string | null | undefined | false} Child
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes
 */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens for the event of its name.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** Focuses the control with this `data-key`, or if it is gone, the chosen view's tab. @param {?string} key */
export function focusOn(key) {
  const control = document.querySelector(`[data-key="${CSS.escape(key ?? '')}"]`) ?? document.querySelector('nav [aria-pressed=true]');
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
}

/** Redraws, and gives the focus back to the control that had it. @param {() => void} redraw */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  redraw();
  if (focused && focused !== document.activeElement) focusOn(focused.getAttribute('data-key'));
}

/**
 * A row of buttons of which one is chosen.
 * @param {string} label
 * @param {{key: string, label: string}[]} choices
 * @param {string} chosen
 * @param {(key: string) => void} choose
 */
export function choiceGroup(label, choices, chosen, choose) {
  const buttons = choices.map((choice) => html('button', {
    'aria-pressed': choice.key === chosen,
    'data-key': `${label}:${choice.key}`,
    click: () => choose(choice.key),
  }, choice.label));
  return html('div', { class: 'choices', role: 'group', 'aria-label': label }, ...buttons);
}

/** @param {string} color */
export function swatch(color) {
  return html('i', { class: 'swatch', style: `background: ${color}` });
}

/** @param {Child[]} children */
export function caption(...children) {
  return html('p', { class: 'caption' }, ...children);
}

/** Shows `children` beside the pointer, or hides the tip. @param {?MouseEvent} event @param {Child[]} children */
export function showTip(event, ...children) {
  const tip = document.getElementById('tip') ?? document.body.appendChild(html('div', { id: 'tip' }));
  tip.hidden = !event;
  if (!event) return;
  fill(tip, ...children);
  const beside = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ room) =>
    Math.max(4, at + size + 24 < room ? at + 14 : at - size - 14);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

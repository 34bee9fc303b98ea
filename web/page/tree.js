// A tree of figures whose branches open. A branch's children are found when they are first shown.
import { html } from '#dom.js';
import * as state from '#state.js';
import { count, figure, shareBar } from '#units.js';

/**
 * @typedef {object} Branch
 * @property {string} key Tells it from its siblings.
 * @property {number} value
 * @property {() => import('#dom.js').Child[]} label
 * @property {() => Branch[]} [children] Largest first.
 * @property {boolean} [closed] Even if it is the largest.
 */

const PAGE = 10;
const OPEN_LEVELS = 6;
const DEEPEST_INDENT = 12;

/**
 * At first the largest branch is open, and its largest, and so on.
 * @param {string} name What the reader opens is kept under it.
 * @param {Branch[]} roots Largest first. @param {import('#units.js').Format} format @param {number} [whole] For shares.
 */
export function tree(name, roots, format, whole) {
  /** @param {Branch} branch @param {string} key @param {number} depth @param {boolean} leading */
  function item({ value, label, children, closed }, key, depth, leading) {
    const row = [figure(value, format), whole ? shareBar(value, whole) : html('span'),
      html('div', { class: 'label', style: `--depth: ${Math.min(depth, DEEPEST_INDENT)}` }, ...label())];
    if (!children) return html('div', { class: 'branch', tabindex: -1 }, ...row);
    const element = html('details', {}, html('summary', { class: 'branch', 'data-key': key }, ...row));
    const expand = () => element.open && element.children.length === 1 && element.append(...list(children(), key, depth + 1, leading));
    element.open = Boolean(state.opened.get(key) ?? (leading && !closed && depth < OPEN_LEVELS));
    element.addEventListener('toggle', () => {
      state.opened.set(key, Number(element.open));
      expand();
    });
    expand();
    return element;
  }

  /** @param {Branch[]} all @param {string} key @param {number} depth @param {boolean} leading @returns {HTMLElement[]} */
  function list(all, key, depth, leading, first = 0) {
    const end = state.opened.get(`${key}:more`) ?? PAGE;
    const shown = all.slice(first, end).map((branch, i) => item(branch, `${key}/${branch.key}`, depth, leading && first + i === 0));
    if (end >= all.length) return shown;
    const more = html('button', { class: 'more' }, `Show more of the other ${count(all.length - end)}`);
    more.addEventListener('click', () => {
      state.opened.set(`${key}:more`, end * 3);
      const added = list(all, key, depth, leading, end);
      more.replaceWith(...added);
      (added[0].querySelector('summary') ?? added[0]).focus();
    });
    return [...shown, more];
  }
  return html('div', { class: 'tree' }, ...list(roots, name, 0, true));
}

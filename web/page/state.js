// What the reader has chosen. It lives in the URL's fragment, so a link or the Back button restores it.
import { focusOn, html } from '#dom.js';

/**
 * @typedef {'pid' | 'group' | 'view' | 'metric' | 'direction' | 'wrappers' | 'search' | 'zoom' | 'site' | 'stretch'
 *   | 'hide' | 'theme' | 'sort' | `sort-${string}`} Key `sort` is that of the sites.
 */
/** @typedef {Partial<Record<Key, string>>} Changes */

let chosen = new URLSearchParams(location.hash.slice(1));
let redraw = () => {};

/** How far lists and branches are open. It outlasts a redraw, but is too much for a URL. @type {Map<string, number>} */
export const opened = new Map();

/** Empty unless chosen. Anyone can edit a URL, so callers check the value. @param {Key} key */
export function get(key) {
  return chosen.get(key) ?? '';
}

/** @param {Changes} changes */
function linkTo(changes) {
  const next = new URLSearchParams(chosen);
  for (const [key, value] of Object.entries(changes)) {
    if (value) next.set(key, value);
    else next.delete(key);
  }
  return `#${next}`;
}

/** @param {Changes} changes @param {'pushState' | 'replaceState'} how */
export function set(changes, how = 'pushState') {
  const fragment = linkTo(changes);
  history[fragment === linkTo({}) ? 'replaceState' : how](null, '', fragment);
  chosen = new URLSearchParams(fragment.slice(1));
  redraw();
}

/**
 * Following a link redraws it away, so it names the control that gets the focus.
 * @param {Changes} changes @param {string} focusKey @param {import('#dom.js').Child[]} children
 */
export function link(changes, focusKey, ...children) {
  const click = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    set(changes);
    focusOn(focusKey);
  };
  return html('a', { href: linkTo(changes), click }, ...children);
}

/** Calls `listener` now, and after each change. @param {() => void} listener */
export function watch(listener) {
  redraw = listener;
  addEventListener('popstate', () => {
    // The theme is a preference, not a step to go back from.
    const theme = get('theme');
    chosen = new URLSearchParams(location.hash.slice(1));
    set(theme ? { theme } : {}, 'replaceState');
  });
  redraw();
}

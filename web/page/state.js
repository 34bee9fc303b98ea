// What the reader has chosen. It lives in the URL's fragment, so a link or the Back button restores it.

/** @typedef {'view' | 'metric' | 'direction' | 'wrappers' | 'search' | 'zoom' | 'site' | 'sort' | 'stretch' | 'hide' | 'theme'} Key */
/** @typedef {Partial<Record<Key, string>>} Changes */

let chosen = new URLSearchParams(location.hash.slice(1));
let redraw = () => {};

/** Empty unless chosen. Anyone can edit a URL, so callers check the value. @param {Key} key */
export function get(key) {
  return chosen.get(key) ?? '';
}

/** @param {Changes} changes */
export function linkTo(changes) {
  const next = new URLSearchParams(chosen);
  for (const [key, value] of Object.entries(changes)) {
    if (value) next.set(key, value);
    else next.delete(key);
  }
  return `#${next}`;
}

/** @param {Changes} changes @param {'pushState' | 'replaceState'} how */
export function set(changes, how = 'pushState') {
  const link = linkTo(changes);
  chosen = new URLSearchParams(link.slice(1));
  history[how](null, '', link);
  redraw();
}

/** Calls `listener` now, and after each change. @param {() => void} listener */
export function watch(listener) {
  redraw = listener;
  addEventListener('popstate', () => {
    chosen = new URLSearchParams(location.hash.slice(1));
    redraw();
  });
  redraw();
}

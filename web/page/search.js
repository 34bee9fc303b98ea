// The search, which picks the stacks that --filter would: see src/analysis/stacks/patterns.c.
import { basename } from '#model.js';

/** Whether a glob with * and ? matches all of a text. @param {string[]} glob @param {string[]} text Characters. */
function globMatches(glob, text) {
  // A regular expression can take exponential time over several stars.
  let [at, star, resume] = [0, -1, 0];
  for (let i = 0; i < text.length;) {
    if (glob[at] === '*') [star, resume] = [at++, i];
    else if (glob[at] === '?' || glob[at] === text[i]) [at, i] = [at + 1, i + 1];
    else if (star >= 0) [at, i] = [star + 1, ++resume];
    else return false;
  }
  return glob.slice(at).every((character) => character === '*');
}

/** @param {string} pattern @returns {(text: ?string) => boolean} */
function matcher(pattern) {
  const glob = /[*?]/.test(pattern) && [...pattern];
  return (text) => text !== null &&
    (text.includes(pattern) || (glob && [text, basename(text)].some((whole) => globMatches(glob, [...whole]))));
}

/**
 * @typedef {object} Matches
 * @property {boolean[]} places Those whose function, file or module matches.
 * @property {number[]} rows 1 for those with such a place among their frames, shown or not; otherwise 0.
 */

/** @param {import('#model.js').Model} model @param {string} text @returns {Matches | undefined} Nothing for a blank text. */
export function search(model, text) {
  if (!text.trim()) return undefined;
  const matches = matcher(text.trim());
  const places = model.places.map(([name, file, , module, ...aliases], place) => place > 0 && [name, file, module, ...aliases].some(matches));
  const nodes = new Uint8Array(model.callers.length);
  for (let node = 1; node < nodes.length; node++) {
    nodes[node] = nodes[model.callers[node]] || Number(places[model.nodePlaces[node]]);
  }
  return { places, rows: model.searched.map((node) => nodes[node]) };
}

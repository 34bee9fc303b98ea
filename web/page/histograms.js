// How large a site's blocks are, how long they live and how often they are resized.
import { caption, html } from '#dom.js';
import * as state from '#state.js';
import { count, countOf, figure, lifetime, share, size } from '#units.js';

/** @typedef {import('#units.js').Format} Format @typedef {import('#data.js').Histogram} Histogram */

/** @type {[key: string, title: string, format: Format][]} */
const KINDS = [
  ['sizes', 'Size', size],
  ['lifetimes_ns', 'Lifetime', lifetime],
  ['resizes', 'Times resized', count],
  ['final_sizes', 'Final size', size],
];

/** A bar has the values of one power of two. @param {number} value */
function power(value) {
  return value ? value.toString(2).length : 0;
}

/** @param {number} least @param {number} most @param {Format} format */
function range(least, most, format) {
  return format(least) === format(most) ? format(least) : `${format(least)} to ${format(most)}`;
}

/** @param {Histogram} histogram @param {typeof KINDS[0]} kind */
function chart({ blocks, median, bars }, [key, title, format]) {
  const [{ least }, { most }] = [bars[0], bars[bars.length - 1]];
  const tallest = Math.max(...bars.map((bar) => bar.blocks));
  const words = bars.map((bar) =>
    `${range(bar.least, bar.most, format)}: about ${countOf(bar.blocks, 'block')} (${share(bar.blocks, blocks)})`);
  const columns = bars.map((bar, i) => html('i', {
    title: words[i], style: `grid-column: ${power(bar.least) - power(least) + 1}; --height: ${(100 * bar.blocks) / tallest}%`,
  }));
  const ends = bars.length > 1 ? [format(least), format(most)] : [range(least, most, format)];
  return html('div', { class: 'histogram', 'data-histogram': key },
    html('h3', {}, `${title} · median `, figure(median, format)),
    html('div', { role: 'img', 'aria-label': words.join('; ') }, ...columns),
    html('p', { class: 'faint' }, ...ends.map((end) => html('span', {}, end))));
}

/** @param {Record<string, Histogram>} [byKind] */
export function histograms(byKind) {
  if (!byKind) return html('div', { class: 'histograms' }, caption('No histograms: the sample missed this site, or the page had no room for it.'));
  const narrower = state.get('search') || state.get('stretch');
  return html('div', { class: 'histograms' }, ...KINDS.map((kind) => byKind[kind[0]] && chart(byKind[kind[0]], kind)),
    caption('Estimated from a sample of the blocks, with a bar for each power of two. Only freed blocks have a lifetime.',
      narrower && ' These are of all the site’s stacks, over the whole run.'));
}

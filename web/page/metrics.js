// The figures that the flame graph and the table of sites can show.
import { count, size } from '#units.js';

/**
 * @typedef {object} Metric
 * @property {string} key
 * @property {string} label
 * @property {string} meaning
 * @property {import('#units.js').Format} format
 * @property {boolean} [onRequest] Tables and findings have it only when it is chosen.
 * @property {ArrayLike<number>} values By row.
 * @property {ArrayLike<number>} [before] In a comparison, what `values` were.
 */

/** @param {import('#model.js').Model} model @param {boolean} running @param {Record<string, string>} [moments] @returns {Metric[]} */
export function wholeRunMetrics(model, running, moments) {
  const when = (/** @type {string} */ key) => (moments ? `, ${moments[key]}` : '');
  const end = running ? 'now' : 'at end';
  return [
    { key: 'peak', label: 'At peak', format: size, meaning: 'Bytes live at the peak' },
    { key: 'live', label: `Live ${end}`, format: size, meaning: `Bytes not freed ${running ? 'so far' : 'by the end'}` },
    { key: 'leaked', label: 'Leaked', format: size, meaning: 'Bytes that nothing points to any more' },
    { key: 'allocated', label: 'Allocated', format: size, meaning: 'Bytes ever allocated' },
    { key: 'allocations', label: 'Allocations', format: count, meaning: 'Calls that allocated' },
    { key: 'temporary', label: 'Temporary', format: count, meaning: 'Blocks freed before their thread allocated again' },
    { key: 'short_lived', label: 'Short-lived', format: count, onRequest: true, meaning: 'Blocks freed soon after they were allocated, estimated from a sample' },
    { key: 'pinned', label: 'Pinned', format: size, onRequest: true, meaning: `Freed memory that live blocks keep resident${when('pinned')}` },
    { key: 'untouched', label: 'Untouched', format: size, onRequest: true, meaning: `Bytes of live blocks that were never touched${when('untouched')}` },
  ].filter(({ key }) => key in model.figures)
    .map((metric) => ({ ...metric, values: model.figures[metric.key], before: model.figures[`old_${metric.key}`] }));
}

// The figures that the flame graph and the table of sites can show.
import { count, size } from '#units.js';

/**
 * @typedef {object} Metric
 * @property {string} key
 * @property {string} label
 * @property {string} meaning
 * @property {import('#units.js').Format} format
 * @property {ArrayLike<number>} values By row.
 * @property {ArrayLike<number>} [before] In a comparison, what `values` were.
 */

/** @param {import('#model.js').Model} model @param {boolean} running @returns {Metric[]} */
export function wholeRunMetrics(model, running) {
  const end = running ? 'now' : 'at end';
  return [
    { key: 'peak', label: 'At peak', format: size, meaning: 'Bytes live at the peak' },
    { key: 'live', label: `Live ${end}`, format: size, meaning: `Bytes not freed ${running ? 'so far' : 'by the end'}` },
    { key: 'leaked', label: 'Leaked', format: size, meaning: 'Bytes that nothing points to any more' },
    { key: 'allocated', label: 'Allocated', format: size, meaning: 'Bytes ever allocated' },
    { key: 'allocations', label: 'Allocations', format: count, meaning: 'Calls that allocated' },
    { key: 'temporary', label: 'Temporary', format: count, meaning: 'Blocks freed before their thread allocated again' },
  ].filter(({ key }) => key in model.figures)
    .map((metric) => ({ ...metric, values: model.figures[metric.key], before: model.figures[`old_${metric.key}`] }));
}

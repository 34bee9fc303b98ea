// A stretch of the timeline, and what the ticks' samples can say about it.
import { sum } from '#model.js';
import * as state from '#state.js';
import { duration, size } from '#units.js';

/** @typedef {import('#data.js').Recording} Recording */
/** @typedef {{first: number, last: number}} Stretch Indexes of ticks. */

/** Whether the ticks' totals are about the same stacks as the rest of the page. @param {Recording} data */
export function ticksAreInScope({ run, report }) {
  return report.space === 'heap' && !run.filters.length && !run.some_processes;
}

/** @param {Recording} data */
export function hasSamples(data) {
  return data.samples.some((samples) => samples.length > 0);
}

/** @param {Recording} data @returns {Stretch | undefined} */
export function chosenStretch(data) {
  const [first, last] = (/^(\d+)-(\d+)$/.exec(state.get('stretch')) ?? []).slice(1).map(Number);
  return first < last && last < data.samples.length && hasSamples(data) ? { first, last } : undefined;
}

/** Live bytes by row. @param {Recording} data @param {import('#model.js').Model} model @param {number} tick */
function liveAt(data, model, tick) {
  const live = new Float64Array(model.rowCount);
  for (const [row, bytes] of data.samples[tick]) live[row] += bytes;
  if (ticksAreInScope(data)) {
    live[model.unsampledRow] = Math.max(0, data.report.timeline[tick].heap - sum(live));
  }
  return live;
}

/**
 * @param {Recording} data @param {import('#model.js').Model} model @param {Stretch} stretch
 * @returns {import('#metrics.js').Metric[]}
 */
export function stretchMetrics(data, model, { first, last }) {
  const ticks = data.report.timeline;
  const height = (/** @type {number} */ tick) =>
    ticksAreInScope(data) ? ticks[tick].heap : sum(data.samples[tick].map(([, bytes]) => bytes));
  const time = (/** @type {number} */ tick) => duration(ticks[tick].elapsed_ns);
  let highest = first;
  for (let tick = first; tick <= last; tick++) if (height(tick) > height(highest)) highest = tick;
  const atEnd = liveAt(data, model, last);
  return [
    { key: 'peak', label: 'At its highest', format: size, values: liveAt(data, model, highest),
      meaning: `Bytes live at ${time(highest)}, the highest tick of the stretch` },
    { key: 'live', label: 'At its end', format: size, values: atEnd, meaning: `Bytes live at ${time(last)}` },
    { key: 'change', label: 'Change', format: size, values: atEnd, before: liveAt(data, model, first),
      meaning: `Live bytes from ${time(first)} to ${time(last)}` },
  ];
}

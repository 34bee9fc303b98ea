// A stretch of the timeline, and what the ticks' samples can say about it.
import { sum } from '#model.js';
import * as state from '#state.js';
import { count, duration, size } from '#units.js';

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
 * Live bytes by row at both ends. A stack that only one end sampled changes no more than it must have.
 * @param {Recording} data @param {import('#model.js').Model} model @param {Stretch} stretch
 */
function changeWithin(data, model, { first, last }) {
  const processes = new Map(data.report.processes.map((process) => [process.id, process]));
  /** @param {number} tick @param {number} other */
  const completed = (tick, other) => {
    const live = liveAt(data, model, tick);
    const now = data.report.timeline[tick].elapsed_ns;
    const sampled = new Set(data.samples[tick].map(([, , stack]) => stack));
    for (const [row, bytes, stack, process, liveAtEnd] of data.samples[other]) {
      const { start_ns = 0, end_ns } = processes.get(process) ?? {};
      if (sampled.has(stack) || start_ns > now) continue;
      // As with --to, a process that has ended counts with what it left.
      const ended = end_ns && end_ns <= now;
      const unseen = ended ? 0 : Math.min(bytes, data.sample_ceilings[tick]);
      live[row] += ended ? liveAtEnd : unseen;
      live[model.unsampledRow] = Math.max(0, live[model.unsampledRow] - unseen);
    }
    return live;
  };
  return { before: completed(first, last), values: completed(last, first) };
}

/**
 * One figure of the progress, by row: the distance between its known points within the stretch.
 * @param {Recording} data @param {import('#model.js').Model} model @param {Stretch} stretch @param {1 | 2 | 3} figure
 */
function countsWithin(data, model, { first, last }, figure) {
  const [from, to] = [first, last].map((tick) => data.report.timeline[tick].elapsed_ns);
  const counts = new Float64Array(model.rowCount);
  let total = 0;
  for (const { row, points } of data.progress) {
    // What had not begun by a later time had not begun at the start either.
    const known = points.filter(([ns, , allocations]) => ns >= from && (ns <= to || !allocations)).map((point) => point[figure]);
    const done = known.length && Math.max(...known) - Math.min(...known);
    if (row === null) total = done;
    else counts[row] += done;
  }
  if (ticksAreInScope(data)) counts[model.unsampledRow] = Math.max(0, total - sum(counts));
  return counts;
}

/** By row, at a process's own peak, if the page has that. @param {Recording} data @param {import('#model.js').Model} model @param {number} id */
function ownPeak(data, model, id) {
  if (id === data.report.peak_process) return model.figures.peak;
  const rows = data.narrowings.find(({ report }) => report?.peak_process === id)?.rows;
  const values = new Float64Array(model.rowCount);
  const column = 1 + Object.keys(model.figures).indexOf('peak');
  for (const row of rows ?? []) values[row[0]] = row[column];
  return rows && values;
}

/**
 * The largest process's, as with --from and --to: its own peak, or else the highest that a tick saw of it.
 * @param {Recording} data @param {import('#model.js').Model} model @param {Stretch} stretch
 */
function peakWithin(data, model, { first, last }) {
  const { timeline: ticks, processes } = data.report;
  const chosen = new Set(data.report.space === 'heap' && !data.run.filters.length ? processes.map(({ id }) => id) : []);
  /** @param {number} tick @returns {[row: number, bytes: number, process: number][]} */
  const partsAt = (tick) => {
    const [rest, owner] = data.unsampled[tick];
    const parts = data.samples[tick].map(([row, bytes, , process]) => /** @type {[number, number, number]} */ ([row, bytes, process]));
    return chosen.has(owner) ? [...parts, [model.unsampledRow, rest, owner]] : parts;
  };
  let highest = { height: 0, tick: first, process: 0 };
  for (let tick = first; tick <= last; tick++) {
    const heights = new Map();
    for (const [, bytes, process] of partsAt(tick)) heights.set(process, (heights.get(process) ?? 0) + bytes);
    for (const [process, height] of heights) if (height > highest.height) highest = { height, tick, process };
  }
  const [own] = processes.filter(({ peak_ns }) => peak_ns && peak_ns > ticks[first].elapsed_ns && peak_ns <= ticks[last].elapsed_ns)
    .sort((a, b) => b.totals.peak - a.totals.peak);
  const exact = own && (own.totals.peak >= highest.height || own.id === highest.process) && ownPeak(data, model, own.id);
  const whose = processes.length > 1 ? ' in the largest process' : '';
  if (exact) return { values: exact, meaning: `Bytes live${whose} at ${duration(own.peak_ns ?? 0)}, the peak of the whole run` };
  const values = new Float64Array(model.rowCount);
  for (const [row, bytes, process] of partsAt(highest.tick)) if (process === highest.process) values[row] += bytes;
  return { values, meaning: `Bytes live${whose} at ${duration(ticks[highest.tick].elapsed_ns)}, the highest tick of the stretch` };
}

/**
 * @param {Recording} data @param {import('#model.js').Model} model @param {Stretch} stretch
 * @returns {import('#metrics.js').Metric[]}
 */
export function stretchMetrics(data, model, stretch) {
  const [from, to] = [stretch.first, stretch.last].map((tick) => duration(data.report.timeline[tick].elapsed_ns));
  const counts = (/** @type {1 | 2 | 3} */ figure) => countsWithin(data, model, stretch, figure);
  return [
    { key: 'peak', label: 'At its highest', format: size, ...peakWithin(data, model, stretch) },
    { key: 'live', label: 'At its end', format: size, values: liveAt(data, model, stretch.last), meaning: `Bytes live at ${to}` },
    { key: 'change', label: 'Change', format: size, ...changeWithin(data, model, stretch), meaning: `Live bytes from ${from} to ${to}` },
    ...(data.progress.length ? [
      { key: 'allocated', label: 'Allocated', format: size, values: counts(1), meaning: `Bytes allocated from ${from} to ${to}` },
      { key: 'allocations', label: 'Allocations', format: count, values: counts(2), meaning: `Calls from ${from} to ${to}` },
      { key: 'temporary', label: 'Temporary', format: count, values: counts(3), meaning: `Temporary blocks from ${from} to ${to}` },
    ] : []),
  ];
}

// The page narrowed to one process: what a report with --pid would hold, laid over the whole.
import { html } from '#dom.js';
import * as state from '#state.js';

/** @typedef {import('#data.js').Recording} Recording */

/** Also gives `model` the process's figures. @param {Recording} whole @param {import('#model.js').Model} model @param {string} pid */
export function narrow(whole, model, pid) {
  const part = whole.narrowings.find((other) => String(other.pid) === pid);
  model.figures = whole.stacks.figures;
  if (!part) return whole;
  model.figures = Object.fromEntries(Object.keys(model.figures).flatMap((name, i) => {
    if (!(name in (part.report?.totals ?? {}))) return [];
    const column = new Array(model.rowCount).fill(0);
    for (const [row, ...figures] of part.rows) column[row] = figures[i];
    return [[name, column]];
  }));
  // The banner says which process was chosen.
  const findings = (part.findings ?? []).filter(({ kind }) => kind !== 'choice');
  return { ...whole, ...part, findings, report: { ...whole.report, ...part.report } };
}

/** @param {Recording} narrowed */
export function narrowingBanner({ report: { processes } }) {
  const { name, pid } = processes[processes.length - 1];
  return html('p', { class: 'notice narrowed' }, html('b', {}, `Only ${name} (pid ${pid}). `), state.link({ pid: '' }, '', 'Show all processes'));
}

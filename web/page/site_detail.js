// An opened site: its callers, its holders, its source and its histograms.
import { caption, html } from '#dom.js';
import { histograms } from '#histograms.js';
import { sum } from '#model.js';
import { placeLabel } from '#site_link.js';
import { tree } from '#tree.js';
import { signed } from '#units.js';

/** @typedef {import('#model.js').Model} Model @typedef {import('#metrics.js').Metric} Metric */
/** @typedef {{node: number, value: number}} Strand A row, and how far out it has been followed. */

const LONGEST_RUN = 5;

/** Moves strands on to their callers, and groups them by place. @param {Model} model @param {Strand[]} strands */
function stepOut({ callers, nodePlaces }, strands) {
  /** @type {Map<number, Strand[]>} */
  const groups = new Map();
  for (const { node, value } of strands) {
    const moved = { node: callers[node], value };
    if (!groups.get(nodePlaces[moved.node])?.push(moved)) groups.set(nodePlaces[moved.node], [moved]);
  }
  return groups;
}

/**
 * A branch runs through the callers that its strands share.
 * @param {Model} model @param {Map<number, Strand[]>} groups @returns {import('#tree.js').Branch[]}
 */
function callerBranches(model, groups) {
  return [...groups].map(([first, strands]) => {
    const run = [first];
    let next = stepOut(model, strands);
    while (next.size === 1 && !next.has(0) && run.length < LONGEST_RUN) {
      const [[place, moved]] = next;
      run.push(place);
      next = stepOut(model, moved);
    }
    return {
      key: String(first),
      value: sum(strands.map(({ value }) => value)),
      label: () => [first ? html('ol', {}, ...run.map((place) => html('li', {}, ...placeLabel(model, place))))
        : html('span', { class: 'faint' }, 'No caller')],
      children: next.size > 1 || !next.has(0) ? () => callerBranches(model, next) : undefined,
      closed: next.size === 1,
    };
  }).sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
}

/** @param {Model} model @param {number} site @param {number[]} rows @param {Metric} metric */
function callerTree(model, site, rows, { values, before, format, label }) {
  const strands = rows.map((row) => ({ node: model.headings[row], value: values[row] - (before?.[row] ?? 0) })).filter(({ value }) => value);
  const roots = callerBranches(model, stepOut(model, strands));
  return html('div', { class: 'callers' }, html('h3', {}, `Callers · ${label}`),
    !roots.length ? caption('None under this metric.')
      : before ? tree(`callers:${site}`, roots, signed(format))
        : tree(`callers:${site}`, roots, format, sum(roots.map(({ value }) => value))));
}

/** @param {Model} model @param {number} site */
function sourceLines(model, site) {
  const [, file, line, module] = model.places[site];
  const source = model.sources?.[site];
  const title = html('h3', {}, file ?? module ?? 'Source');
  if (!source) {
    const reason = !file ? 'No line is known. Build with -g, or install debug symbols.'
      : model.sources ? 'The source was not at hand when this page was written.' : 'This page was written without source.';
    return html('div', {}, title, caption(reason));
  }
  const lines = source.lines.map((text, i) =>
    html(source.first + i === line ? 'mark' : 'span', { 'data-line': source.first + i }, `${text}\n`));
  return html('div', {}, title, html('pre', { tabindex: 0 }, ...lines),
    source.newer && caption('This file was changed after the recording, so its lines may have moved.'));
}

/** @typedef {(rows: number[]) => import('#dom.js').Child} HeldBy */

/** @param {Model} model @param {number} site @param {number[]} rows Those of its rows that count. @param {Metric} metric @param {HeldBy} [heldBy] */
export function siteDetail(model, site, rows, metric, heldBy) {
  return html('div', { class: 'site-detail' }, html('div', {}, callerTree(model, site, rows, metric), heldBy?.(rows)),
    model.sources !== undefined && sourceLines(model, site),
    model.histograms && histograms(model.histograms[site]));
}

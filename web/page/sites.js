// The table of sites.
import { siteColor } from '#colors.js';
import { caption, fill, html, swatch } from '#dom.js';
import { sum } from '#model.js';
import { search } from '#search.js';
import { siteDetail } from '#site_detail.js';
import { placeLabel } from '#site_link.js';
import * as state from '#state.js';
import { table } from '#table.js';
import { change, figure, shareBar, size } from '#units.js';

/** @typedef {import('#model.js').Model} Model @typedef {import('#metrics.js').Metric} Metric */
/** @typedef {import('#table.js').Column<number>} Column */
/** @typedef {(values: ArrayLike<number>) => Float64Array} Summer Adds up the rows that count, by site. */

const MEAN_SIZES = [
  ['peak', 'peak_blocks', 'Mean size at peak'],
  ['live', 'live_blocks', 'Mean size live'],
  ['allocated', 'allocations', 'Mean size allocated'],
];

/** @param {Metric} metric @param {Summer} bySite @param {boolean} chosen @returns {Column} */
function metricColumn({ key, label, meaning, format, values }, bySite, chosen) {
  const sums = bySite(values);
  const total = sum(values);
  const withShare = (/** @type {number} */ site) => [figure(sums[site], format), shareBar(sums[site], total)];
  return { key, title: label, hint: meaning, format, value: (site) => sums[site], cell: chosen ? withShare : undefined };
}

/** @param {Metric} metric @param {ArrayLike<number>} before @param {Summer} bySite @returns {Column[]} */
function changeColumns({ key, values, format }, before, bySite) {
  const [was, is] = [before, values].map(bySite);
  const gain = (/** @type {number} */ site) => is[site] - was[site];
  return [
    // What did not change sorts last, either way.
    { key, title: 'Change', format, value: (site) => gain(site) || NaN, cell: (site) => [change(gain(site), format)] },
    { key: 'before', title: 'Before', format, value: (site) => was[site] },
    { key: 'after', title: 'After', format, value: (site) => is[site] },
  ];
}

/** @param {Model} model @param {Summer} bySite @returns {Column[]} */
function meanSizeColumns({ figures }, bySite) {
  return MEAN_SIZES.filter(([bytesKey]) => bytesKey in figures).map(([bytesKey, blocksKey, title]) => {
    const [bytes, blocks] = [figures[bytesKey], figures[blocksKey]].map(bySite);
    return { key: `mean_${bytesKey}`, title, format: size, value: (site) => (blocks[site] ? Math.round(bytes[site] / blocks[site]) : NaN) };
  });
}

/** @param {Model} model @param {Map<number, number>} heaviestRows By site. @returns {Column} */
function siteColumn(model, heaviestRows) {
  const cell = (/** @type {number} */ site) => {
    const open = state.get('site') === String(site);
    const row = heaviestRows.get(site) ?? 0;
    const caller = model.callers[model.headings[row]];
    const context = [model.type(site) && `live: ${model.type(site)}`, model.via(row) && `via ${model.via(row)}`,
      caller && `← ${model.name(model.nodePlaces[caller])}`];
    return [html('button', {
      class: 'site', 'aria-expanded': open, 'data-key': `site:${site}`, title: model.name(site),
      click: () => state.set({ site: open ? '' : String(site) }),
    }, swatch(siteColor(model, site)), ...placeLabel(model, site), html('small', {}, context.filter(Boolean).join('  ')))];
  };
  return { key: 'site', title: 'Site', value: (site) => model.name(site), cell };
}

/**
 * @param {HTMLElement} panel @param {Model} model @param {Metric[]} metrics @param {Metric} chosen
 * @param {import('#site_detail.js').HeldBy} [heldBy]
 */
export function drawSites(panel, model, metrics, chosen, heldBy) {
  const matches = search(model, state.get('search'))?.rows;
  /** @type {Summer} */
  const bySite = (values) => model.bySite(matches ? matches.map((match, row) => match * values[row]) : values);
  const listed = chosen.before ? [chosen] : metrics.filter((metric) => !metric.before && (!metric.onRequest || metric === chosen));

  /** @type {Map<number, number>} */
  const heaviestRows = new Map();
  model.sites.forEach((site, row) => {
    if (matches?.[row] === 0 || !listed.some(({ values, before }) => values[row] || before?.[row])) return;
    const heaviest = heaviestRows.get(site);
    if (heaviest === undefined || chosen.values[row] > chosen.values[heaviest]) heaviestRows.set(site, row);
  });
  if (!heaviestRows.size) return fill(panel, html('p', { class: 'empty' }, matches ? 'No stack matches.' : 'Nothing was allocated.'));

  const hasBlocks = !chosen.before && listed.every(({ key, values }) => values === model.figures[key]);
  const columns = [
    siteColumn(model, heaviestRows),
    ...(chosen.before ? changeColumns(chosen, chosen.before, bySite)
      : listed.map((metric) => metricColumn(metric, bySite, metric === chosen))),
    ...(hasBlocks ? meanSizeColumns(model, bySite) : []),
  ];
  const open = Number(state.get('site'));
  const openRows = () => [...model.sites.keys()].filter((row) => model.sites[row] === open && matches?.[row] !== 0);
  fill(panel,
    table(columns, [...heaviestRows.keys()], {
      label: 'Sites', sort: chosen.key, sortKey: 'sort', open, detail: () => siteDetail(model, open, openRows(), chosen, heldBy),
    }),
    caption(chosen.onRequest && `${chosen.meaning}. `, matches && 'Only the stacks that match the search are counted. ',
      `Open a site for its callers${model.histograms ? ', histograms' : ''} and source.`,
      hasBlocks && ' A mean size is bytes divided by blocks.'));
}

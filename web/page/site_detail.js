// One site: a link to it, and its callers and source.
import { caption, html } from '#dom.js';
import * as state from '#state.js';
import { countOf, figure, signed } from '#units.js';

/** @typedef {import('#model.js').Model} Model @typedef {import('#metrics.js').Metric} Metric */

const MOST_CHAINS = 5;
const NEAREST_CALLERS = 5;

/** @param {Model} model @param {number} place */
export function placeLabel(model, place) {
  const where = model.where(place);
  return [html('span', { class: 'name' }, model.name(place)), where && html('span', { class: 'faint' }, ` ${where}`)];
}

/** @param {Model} model @param {number} site @param {state.Changes} changes */
export function siteLink(model, site, changes = {}) {
  const target = { view: 'sites', site: String(site), search: '', ...changes };
  const click = (/** @type {MouseEvent} */ event) => {
    event.preventDefault();
    state.set(target);
    document.querySelector('tr.open')?.scrollIntoView({ block: 'center' });
  };
  return html('a', { class: 'site', href: state.linkTo(target), title: model.name(site), click }, ...placeLabel(model, site));
}

/** @param {Model} model @param {number} heading A node. */
function chain(model, heading) {
  const callers = [];
  for (let node = model.callers[heading]; node; node = model.callers[node]) {
    callers.push(html('li', {}, ...placeLabel(model, model.nodePlaces[node])));
  }
  const far = callers.splice(NEAREST_CALLERS);
  if (!callers.length) return html('span', { class: 'faint' }, 'No callers');
  return html('div', {}, html('ol', {}, ...callers),
    far.length > 0 && html('details', {}, html('summary', {}, countOf(far.length, 'more caller')), html('ol', {}, ...far)));
}

/** @param {Model} model @param {number} site @param {Metric} metric */
function callerList(model, site, { values, before, format, label }) {
  /** @type {Map<number, number>} */
  const byHeading = new Map();
  model.headings.forEach((node, row) => {
    if (model.sites[row] === site) byHeading.set(node, (byHeading.get(node) ?? 0) + values[row] - (before?.[row] ?? 0));
  });
  const chains = [...byHeading].sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const rest = chains.splice(MOST_CHAINS);
  const shown = before ? signed(format) : format;
  return html('div', { class: 'callers' }, html('h3', {}, `Callers · ${label}`),
    ...chains.map(([node, value]) => html('div', { class: 'chain' }, figure(value, shown), chain(model, node))),
    rest.length > 0 && html('div', { class: 'chain' }, figure(rest.reduce((total, [, value]) => total + value, 0), shown),
      html('span', { class: 'faint' }, `in ${countOf(rest.length, 'other stack')}`)));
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

/** @param {Model} model @param {number} site @param {Metric} metric */
export function siteDetail(model, site, metric) {
  return html('div', { class: 'site-detail' }, callerList(model, site, metric),
    model.sources !== undefined && sourceLines(model, site));
}

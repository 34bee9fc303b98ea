// How a site is named wherever it appears.
import { html } from '#dom.js';
import * as state from '#state.js';

/** @typedef {import('#model.js').Model} Model */

/** @param {Model} model @param {number} place */
export function placeLabel(model, place) {
  const where = model.where(place);
  return [html('span', { class: 'name' }, model.name(place)), where && html('span', { class: 'faint' }, ` ${where}`)];
}

/** Opens the site's row. @param {Model} model @param {number} site @param {state.Changes} changes */
export function siteLink(model, site, changes = {}) {
  const link = state.link({ view: 'sites', site: String(site), search: '', ...changes }, `site:${site}`, ...placeLabel(model, site));
  link.className = 'site';
  link.title = model.name(site);
  link.addEventListener('click', () => document.querySelector('tr.open')?.scrollIntoView({ block: 'center' }));
  return link;
}

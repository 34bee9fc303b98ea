// The top of the page: lays out the findings that src/analysis/findings decided.
import { html } from '#dom.js';
import { siteLink } from '#site_link.js';
import { count, countOf, figure, share, size } from '#units.js';

/** @typedef {import('#data.js').Recording} Recording @typedef {import('#model.js').Model} Model */
/** @typedef {import('#dom.js').Child} Child @typedef {import('#data.js').Finding} Finding */

const MOST_NOTES = 4;

/** @param {string} key @param {string} title @param {Child[]} headline @param {Child[]} sentence */
export function finding(key, title, headline, ...sentence) {
  return html('article', { class: 'card finding', 'data-finding': key }, html('h2', {}, title),
    html('p', { class: 'headline' }, ...headline), html('p', {}, ...sentence));
}

/** A long name is cut short. @param {Child[]} children */
export const clipped = (...children) => html('span', { class: 'clipped' }, ...children);

/** @param {string} text */
export const aside = (text) => html('small', {}, ` ${text}`);

/** @type {Record<string, string>} */
const LABELS = { choice: 'Filtered', scope: 'Filtered', mappings: 'Mappings', address_space: 'Mappings', processes: 'Processes' };
const SHOWN_ELSEWHERE = ['peak', 'live', 'allocations', 'leaks', 'resident', 'growth', 'growth_note'];

/** @param {Finding} found */
export const sentence = ({ kind, text }) => html('span', { 'data-kind': kind }, text);

/** "61% from add_posting index.c:88" @param {Model} model @param {Finding} found @param {string} metric */
function mostFrom(model, { site, site_value, value }, metric) {
  return site !== null && clipped(`${share(site_value ?? 0, value)} from `, siteLink(model, site, { metric, stretch: '', sort: '' }));
}

/** @param {Recording} data @param {Model} model */
function growthFinding({ findings: all, growers }, model) {
  const first = all.find(({ kind }) => kind === 'growth');
  const notes = all.filter(({ kind }) => kind === 'growth_note').flatMap((found) => [' ', sentence(found)]);
  if (!first) return finding('growth', 'Growth', ['–'], ...notes);
  return finding('growth', 'Growth', ['+', figure(first.value, size)],
    first.site !== null && clipped('In ', siteLink(model, first.site, { metric: 'peak', stretch: '', sort: '' })),
    html('span', { class: 'faint' }, sentence(first), '.', growers.length > 1 && ` ${countOf(growers.length - 1, 'more site')} grew.`, ...notes));
}

/** The cards. @param {Recording} data @param {Model} model @returns {Child[]} */
export function findings(data, model) {
  const { report, run } = data;
  const totals = report.space === 'heap' ? report.totals : report[report.space];
  /** @param {string} kind @param {string} metric @param {string} title @param {string} remark */
  const card = (kind, metric, title, remark = '') => {
    const found = data.findings.find((other) => other.kind === kind);
    if (!found) return undefined;
    // The sentence is the headline: its figure stands large, and the words before that are the title.
    const shown = figure(found.value, kind === 'allocations' ? count : size);
    const at = found.text.indexOf(shown.textContent ?? '');
    const lead = at > 0 && found.value > 0 && html('span', { class: 'opening' }, found.text.slice(0, at));
    // The rest starts a line, where a comma would look lost.
    const [, comma, rest] = /^(,?)(.*)/s.exec(found.text.slice(at + (shown.textContent ?? '').length)) ?? [];
    const headline = at === 0 || lead ?
      [lead, shown, html('span', { hidden: '' }, comma), html('small', {}, rest)] :
      [html('small', {}, found.text)];
    return html('article', { class: 'card finding', 'data-finding': kind }, !lead && html('h2', {}, title),
      html('p', { class: 'headline' }, at !== 0 && !lead && shown, html('span', { 'data-kind': kind }, ...headline)),
      html('p', {}, mostFrom(model, found, metric), html('span', { class: 'faint' }, remark, remark && ' ', found.remedy)));
  };
  return [
    card('peak', 'peak', { heap: 'Peak heap', mapped: 'Peak of mappings', pooled: 'Peak of pools' }[report.space]),
    card('leaks', 'leaked', 'Leaked'),
    card('live', 'live', run.running ? 'Live now' : 'Live at end', report.window ? '' : `In ${countOf(totals.live_blocks, 'block')}.`),
    growthFinding(data, model),
    card('allocations', 'allocations', 'Allocations', `${size(totals.allocated ?? 0)} in all.`),
  ];
}

/** @param {string} label @param {string} text @param {boolean} warning */
export function notice(label, text, warning = false) {
  return html('p', { class: warning ? 'notice warning' : 'notice' }, html('b', {}, `${label}: `), text);
}

/** @param {import('#data.js').Stacks} stacks */
export function mergeNotice({ counts: { whole, merged, without_site } }) {
  return merged > 0 && notice('Merged', `To keep this page small, the ${count(merged)} smallest of ` +
    `${count(whole + merged)} stacks are shown without their callers, under [merged stacks]. ` +
    (without_site ? `${count(without_site)} of them lost their site too. The totals are exact.` : 'Totals and sites are exact.'));
}

/** @param {Finding} found */
function findingNotice(found) {
  return html('p', { class: found.warning ? 'notice warning' : 'notice' },
    found.kind in LABELS && html('b', {}, `${LABELS[found.kind]}: `), sentence(found),
    found.remedy && `${found.text.endsWith('.') ? '' : '.'} ${found.remedy}`);
}

/** @param {Recording} data @returns {Child[]} */
export function notices({ findings: all, stacks }) {
  const more = all.filter(({ kind }) => kind === 'note').slice(MOST_NOTES);
  return [
    mergeNotice(stacks),
    ...all.filter((found) => !SHOWN_ELSEWHERE.includes(found.kind) && !more.includes(found)).map(findingNotice),
    more.length > 0 && html('details', {}, html('summary', {}, countOf(more.length, 'more note')), ...more.map(findingNotice)),
  ];
}

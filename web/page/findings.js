// The top of the page: what the recording says, in a few sentences, and what the reader must know.
import { html } from '#dom.js';
import { siteLink } from '#site_detail.js';
import { count, countOf, duration, figure, share, size } from '#units.js';

/** @typedef {import('#data.js').Recording} Recording @typedef {import('#model.js').Model} Model */
/** @typedef {import('#dom.js').Child} Child */

const MOST_NOTES = 4;

/** @param {string} key @param {string} title @param {Child[]} headline @param {Child[]} sentence */
export function finding(key, title, headline, ...sentence) {
  return html('article', { class: 'card finding', 'data-finding': key }, html('h2', {}, title),
    html('p', { class: 'headline' }, ...headline), html('p', {}, ...sentence));
}

/** @param {string} text */
export const aside = (text) => html('small', {}, ` ${text}`);

/** "61% from add_posting index.c:88." @param {Model} model @param {string} metric @param {number} total */
function mostFrom(model, metric, total) {
  const largest = model.largestSite(model.figures[metric]);
  return largest ? [`${share(largest.value, total)} from `, siteLink(model, largest.site, { metric, stretch: '', sort: '' }), '. '] : [];
}

/** @param {Recording} data @param {Model} model @param {import('#data.js').Account} totals */
function peakFinding({ report }, model, totals) {
  const process = report.processes.find(({ id }) => id === report.peak_process);
  const heap = report.space === 'heap';
  return finding('peak', heap ? 'Peak heap' : 'Peak of mappings',
    [figure(totals.peak, size), heap && process?.peak_ns ? aside(`at ${duration(process.peak_ns)}`) : null],
    ...mostFrom(model, 'peak', totals.peak),
    report.processes.length > 1 && `In ${process?.name} (pid ${process?.pid}), the largest process. `,
    heap && report.peak_margin > 0 && `With several threads, it may have been ${size(report.peak_margin)} higher.`);
}

/** @param {Recording} data @param {Model} model @param {import('#data.js').Account} totals */
function liveFinding({ run }, model, totals) {
  return finding('live', run.running ? 'Live now' : 'Live at end',
    [figure(totals.live, size), aside(`in ${countOf(totals.live_blocks, 'block')}`)],
    ...mostFrom(model, 'live', totals.live),
    totals.live ? 'No leak scan was made, so what leaked is not known.' : 'Everything was freed.');
}

/** @param {Model} model @param {import('#data.js').Account} totals */
function churnFinding(model, totals) {
  return finding('churn', 'Allocations', [figure(totals.allocations, count), aside(`${size(totals.allocated)} in all`)],
    ...mostFrom(model, 'allocations', totals.allocations),
    totals.allocations > 0 && `${share(totals.temporary, totals.allocations)} were temporary.`);
}

/** @param {Recording} data @param {Model} model */
export function findings(data, model) {
  const totals = data.report.space === 'heap' ? data.report.totals : data.report.mapped;
  return [peakFinding(data, model, totals), liveFinding(data, model, totals), churnFinding(model, totals)];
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

/** Each distinct note once, the partial ones first. @param {import('#data.js').Report} report */
export function noteList({ notes }) {
  const distinct = [...new Map(notes.map((note) => [note.text, note])).values()]
    .sort((a, b) => Number(b.partial) - Number(a.partial))
    .map((note) => notice(note.partial ? 'Partial' : 'Note', note.text, note.partial));
  const rest = distinct.splice(MOST_NOTES);
  return [...distinct, rest.length > 0 && html('details', {}, html('summary', {}, countOf(rest.length, 'more note')), ...rest)];
}

/** @param {Recording} data @returns {Child[]} */
export function notices({ report, run, stacks }) {
  const mappingsMatter = report.space === 'heap' && report.mapped.peak > Math.max(2 ** 20, report.totals.peak);
  return [
    ...noteList(report),
    run.filters.length > 0 && notice('Filtered', `Only the stacks that match “${run.filters.join('” or “')}” are counted.`, true),
    run.some_processes && notice('Filtered', 'Only the chosen processes are counted.', true),
    mappingsMatter && notice('Mappings', `The program also mapped up to ${size(report.mapped.peak)} itself. Report with --mapped to see where.`),
    mergeNotice(stacks),
  ];
}

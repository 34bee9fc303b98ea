// The top of the page: what the recording says, in a few sentences, and what the reader must know.
import { html } from '#dom.js';
import { scanGaps } from '#leaks.js';
import { basename } from '#model.js';
import { siteLink } from '#site_detail.js';
import { count, countOf, duration, figure, perSecond, share, size } from '#units.js';

/** @typedef {import('#data.js').Recording} Recording @typedef {import('#model.js').Model} Model */
/** @typedef {import('#dom.js').Child} Child */

const MOST_NOTES = 4;

/** @param {string} key @param {string} title @param {Child[]} headline @param {Child[]} sentence */
export function finding(key, title, headline, ...sentence) {
  return html('article', { class: 'card finding', 'data-finding': key }, html('h2', {}, title),
    html('p', { class: 'headline' }, ...headline), html('p', {}, ...sentence));
}

/** A long name is cut short. @param {Child[]} children */
export const oneLine = (...children) => html('span', { class: 'one-line' }, ...children);

/** @param {string} text */
export const aside = (text) => html('small', {}, ` ${text}`);

/** How far an estimate may be off. @param {import('#data.js').Report} report @param {string} metric */
const margin = ({ sampling, space }, metric) => sampling && space === 'heap' && aside(`±${size(sampling.error[metric])}`);

/** "61% from add_posting index.c:88" @param {Model} model @param {string} metric @param {number} total */
function mostFrom(model, metric, total) {
  const largest = model.largestSite(model.figures[metric]);
  return largest && oneLine(`${share(largest.value, total)} from `, siteLink(model, largest.site, { metric, stretch: '', sort: '' }));
}

/** @param {Recording} data @param {Model} model @param {import('#data.js').Account} totals */
function peakFinding({ report }, model, totals) {
  const process = report.processes.find(({ id }) => id === report.peak_process);
  const heap = report.space === 'heap';
  return finding('peak', { heap: 'Peak heap', mapped: 'Peak of mappings', pooled: 'Peak of pools' }[report.space],
    [figure(totals.peak, size), margin(report, 'peak'), heap && process?.peak_ns ? aside(`at ${duration(process.peak_ns)}`) : null],
    mostFrom(model, 'peak', totals.peak),
    report.processes.length > 1 && `In ${process?.name} (pid ${process?.pid}), the largest process. `,
    heap && report.peak_margin > 0 && `With several threads, it may have been ${size(report.peak_margin)} higher.`);
}

/** @param {Recording} data @param {Model} model @param {import('#data.js').Account} totals */
function liveFinding({ run, report }, model, totals) {
  return finding('live', run.running ? 'Live now' : 'Live at end',
    [figure(totals.live, size), margin(report, 'live'), !report.window && aside(`in ${countOf(totals.live_blocks, 'block')}`)],
    mostFrom(model, 'live', totals.live),
    !totals.live && !report.window && 'Everything was freed.',
    totals.live > 0 && report.space === 'heap' && !report.window && !report.log && html('span', {}, 'Record with ', html('code', {}, '--leaks'), ' to see what leaked.'));
}

/** @param {import('#data.js').Scan} scan @param {Model} model @param {import('#data.js').Account} totals */
function leakFinding(scan, model, totals) {
  return finding('leaks', 'Leaked', [figure(totals.leaked, size), aside(`in ${countOf(totals.leaked_blocks, 'block')}`)],
    mostFrom(model, 'leaked', totals.leaked), `${size(scan.reachable.bytes)} is still reachable.`,
    scan.possibly_held.blocks > 0 && ` ${size(scan.possibly_held.bytes)} is possibly held.`);
}

/** @param {Recording} data @param {Model} model */
function growthFinding({ growers, samples, report }, model) {
  const [first] = growers;
  if (!first) {
    return report.space === 'heap' && samples.length > 1 &&
      finding('growth', 'Growth', ['None seen'], `No stack that the timeline sampled rose steadily.`);
  }
  return finding('growth', 'Growth', [figure(first.rate, perSecond), aside(`since ${duration(first.since_ns)}`)],
    oneLine('In ', siteLink(model, first.site, { metric: 'peak', stretch: '', sort: '' })),
    first.freed ? 'Freed at the end' : 'Still live', first.whose ? ` ${first.whose}.` : '.',
    growers.length > 1 && ` ${countOf(growers.length - 1, 'more site')} grew.`);
}

/** @param {Model} model @param {import('#data.js').Account} totals */
function churnFinding(model, totals) {
  return finding('churn', 'Allocations', [figure(totals.allocations, count), aside(`${size(totals.allocated)} in all`)],
    mostFrom(model, 'allocations', totals.allocations),
    totals.allocations > 0 && `${share(totals.temporary, totals.allocations)} were temporary.`);
}

/** @param {Recording} data @param {Model} model */
export function findings(data, model) {
  const totals = data.report.space === 'heap' ? data.report.totals : data.report[data.report.space];
  return [
    peakFinding(data, model, totals),
    data.scan ? leakFinding(data.scan, model, totals) : liveFinding(data, model, totals),
    growthFinding(data, model),
    churnFinding(model, totals),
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

/** Each distinct note once, the partial ones first. @param {import('#data.js').Report} report */
function noteList({ notes }) {
  const distinct = [...new Map(notes.map((note) => [note.text, note])).values()]
    .sort((a, b) => Number(b.partial) - Number(a.partial))
    .map((note) => notice(note.partial ? 'Partial' : 'Note', note.text, note.partial));
  const rest = distinct.splice(MOST_NOTES);
  return [...distinct, rest.length > 0 && html('details', {}, html('summary', {}, countOf(rest.length, 'more note')), ...rest)];
}

/** Names the modules of the largest sites that have no names. @param {import('#data.js').Report} report @param {Model} model */
function symbolNotice({ modules }, model) {
  const nameless = model.featured.filter((site) => !model.where(site)).map((site) => model.places[site][3]);
  const names = modules.filter(({ path }) => nameless.includes(path)).map(({ path }) => basename(path));
  return names.length > 0 && notice('No symbols',
    `${names.join(', ')}. For names and lines, install debug symbols or set DEBUGINFOD_URLS, and report again.`);
}

/** @param {Recording} data @param {Model} model @returns {Child[]} */
export function notices({ report, run, stacks, scan }, model) {
  const mappingsMatter = report.space === 'heap' && report.mapped.peak > Math.max(2 ** 20, report.totals.peak);
  return [
    ...noteList(report),
    scan && scanGaps(scan) && notice('The leak scan is partial', `${scanGaps(scan)}.`, true),
    scan && scan.live_scan_ns > 0 && notice('Leaks', `They are as the scan at ${duration(scan.live_scan_ns)} found them. Newer blocks are not judged.`),
    run.filters.length > 0 && notice('Filtered', `Only the stacks that match “${run.filters.join('” or “')}” are counted.`, true),
    run.some_processes && notice('Filtered', 'Only the chosen processes are counted.', true),
    mappingsMatter && notice('Mappings', `The program also mapped up to ${size(report.mapped.peak)} itself. Report with --mapped to see where.`),
    symbolNotice(report, model),
    mergeNotice(stacks),
  ];
}

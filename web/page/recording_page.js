// The page about one recording.
import { html } from '#dom.js';
import { Explorer } from '#explorer.js';
import { findings, notices } from '#findings.js';
import { growthView } from '#growth.js';
import { heldBy } from '#holders.js';
import { leaksView } from '#leaks.js';
import { wholeRunMetrics } from '#metrics.js';
import { addedTableView, marksView, poolsView } from '#lists.js';
import { narrow, narrowingBanner } from '#narrowing.js';
import { processesView } from '#processes.js';
import { residentView } from '#resident.js';
import * as state from '#state.js';
import { chosenStretch, stretchMetrics } from '#stretch.js';
import { featuredSites, Timeline } from '#timeline.js';
import { typesView } from '#types.js';
import { countOf, duration } from '#units.js';

/** @typedef {import('#data.js').Recording} Recording */

/** @param {Recording} data @param {import('#stretch.js').Stretch} stretch @param {boolean} viewFollows */
function stretchBanner({ report }, { first, last }, viewFollows) {
  const [from, to] = [report.timeline[first], report.timeline[last]];
  const scope = viewFollows
    ? 'A tick knows only its largest, growing and busiest stacks; the rest count as “not sampled”, and block sizes and leaks are unknown. '
    : 'This view is about the whole run. ';
  return html('p', { class: 'notice stretch' },
    html('b', {}, `${duration(from.elapsed_ns)} to ${duration(to.elapsed_ns)}. `),
    scope, state.link({ stretch: '' }, 'timeline', 'Show the whole run'));
}

/** @param {Recording} data */
function subtitle({ report, run }) {
  const started = new Date(report.start_unix_ms).toISOString().slice(0, 16).replace('T', ' ');
  return [
    report.log ? `a log of ${countOf(report.log.lines, 'line')}`
      : run.ending.replace(/^(was|is) /, '') + (report.duration_ns ? ` after ${duration(report.duration_ns)}` : ''),
    report.processes[0]?.inspection ? !report.complete && 'partial'
      : `${!report.complete ? 'partial' : report.sampling ? 'sampled' : 'complete'} recording`,
    report.start_unix_ms && `${started} UTC`,
  ].filter(Boolean).join(' · ');
}

/** @param {Recording} whole @param {import('#model.js').Model} model @param {string} pid @returns {import('#main.js').Page} */
export function recordingPage(whole, model, pid) {
  const data = narrow(whole, model, pid);
  const { report, run, scan } = data;
  const growers = [...data.growers, ...data.levelled];
  const { resident, pools, marks } = report;
  model.histograms = data.histograms;
  model.siteTypes = scan?.site_types ?? {};
  model.inspected = Boolean(data.report.processes[0]?.inspection);
  const types = scan?.types && (run.view === 'types' || scan.types.some(({ type }) => type)) ? scan.types : null;
  model.featured = featuredSites(data, model);
  const metrics = wholeRunMetrics(model, run.running, run.moments);
  const timeline = report.timeline.length > 1 ? new Timeline(data, model) : undefined;
  const explorer = new Explorer(model, [
    ...(scan ? [{ key: 'leaks', label: 'Leaks and holders', content: () => leaksView(scan, model, report.processes) }] : []),
    ...(types ? [{ key: 'types', label: 'Types', content: () => typesView(types, model, run.metric) }] : []),
    ...(growers.length ? [{ key: 'growth', label: 'Growth', content: () => growthView(growers, model) }] : []),
    ...(resident ? [{ key: 'resident', label: 'Resident memory', content: () => residentView(resident, data) }] : []),
    ...(pools.length ? [{ key: 'pools', label: 'Pools', content: () => poolsView(pools, metrics) }] : []),
    ...(marks.length ? [{ key: 'marks', label: 'Marks', content: () => marksView(marks, report.processes) }] : []),
    { key: 'processes', label: 'Processes and threads', content: () => processesView(whole, report.processes, metrics) },
    ...data.tables.map((added, i) => ({ key: `table${i}`, label: added.title, content: () => addedTableView(added) })),
  ], run, (rows) => scan && heldBy(scan, model, report.processes, rows));
  return {
    title: report.command ?? report.processes[0]?.command ?? 'Recording',
    subtitle: subtitle(data),
    findings: findings(data, model),
    sections: [data !== whole && narrowingBanner(data), ...notices(data), timeline?.element, explorer.element],
    draw() {
      const stretch = chosenStretch(data);
      timeline?.draw();
      if (stretch) explorer.draw(stretchMetrics(data, model, stretch), (follows) => stretchBanner(data, stretch, follows));
      else explorer.draw(metrics);
    },
  };
}

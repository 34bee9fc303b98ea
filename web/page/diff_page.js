// The page about what changed between two recordings.
import { Explorer } from '#explorer.js';
import { aside, finding, mergeNotice, notice, clipped } from '#findings.js';
import { wholeRunMetrics } from '#metrics.js';
import { sum } from '#model.js';
import { siteLink } from '#site_link.js';
import { typeChangesView } from '#types.js';
import { change, share, signed } from '#units.js';

/** @typedef {import('#model.js').Model} Model */

/** @param {Model} model @param {import('#metrics.js').Metric} metric */
function changeFinding(model, { key, label, format, values, before = [] }) {
  const [was, is] = [before, values].map(sum);
  const sign = is < was ? -1 : 1;
  const largest = model.largestSite(Array.from(values, (value, row) => sign * (value - before[row])));
  const percent = was > 0 && is !== was && aside(`${sign > 0 ? 'up' : 'down'} ${share(Math.abs(is - was), was)}`);
  return finding(key, label, [is === was ? 'No change' : change(is - was, format), percent], `${format(was)} → ${format(is)}`,
    largest && clipped(`${signed(format)(sign * largest.value)} in `, siteLink(model, largest.site, { metric: key, sort: '' })));
}

/** @param {import('#data.js').Side} side */
function sideNotices({ name, gaps, sampled, scope }) {
  return [
    gaps.length > 0 && notice(`${name} is partial`, [...new Set(gaps)].join(' '), true),
    scope && notice(`What counts in ${name}`, `${scope[0].toUpperCase()}${scope.slice(1)}.`, true),
    sampled && notice(`${name} was sampled`, 'Its figures are estimates, so a small change may be chance.', true),
  ];
}

/** @param {import('#data.js').Comparison} data @param {Model} model @returns {import('#main.js').Page} */
export function diffPage({ sides, metric, view, stacks }, model) {
  const metrics = wholeRunMetrics(model, false);
  const [before, after] = sides.map(({ types }) => types);
  const hasTypes = before && after && (view === 'types' || [...before, ...after].some(({ type }) => type));
  const explorer = new Explorer(model,
    hasTypes ? [{ key: 'types', label: 'Types', content: () => typeChangesView(before, after, metric) }] : [], { metric, view });
  return {
    title: sides.map(({ name }) => name).join(' → '),
    subtitle: [...new Set(sides.map(({ command }) => command))].filter(Boolean).join(' → '),
    findings: metrics.filter(({ key, onRequest }) => (onRequest ? key === metric : key !== 'temporary'))
      .map((shown) => changeFinding(model, shown)),
    sections: [
      ...sides.flatMap(sideNotices),
      mergeNotice(stacks),
      explorer.element,
    ],
    draw: () => explorer.draw(metrics),
  };
}

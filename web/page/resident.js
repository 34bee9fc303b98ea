// Where one process's resident memory went.
import { paletteColor } from '#colors.js';
import { caption, html, swatch } from '#dom.js';
import { notice, sentence } from '#findings.js';
import * as state from '#state.js';
import { table } from '#table.js';
import { duration, figure, shareBar, size } from '#units.js';

const KEPT = { releasable: 'Releasable: pages that no live block needs', pinned: 'Pinned: free space on pages that live blocks keep' };

/** What the allocator keeps, by whether it could give it back. @param {import('#data.js').PageCensus[]} censuses */
function allocatorShare(censuses) {
  const parts = /** @type {(keyof KEPT)[]} */ (Object.keys(KEPT));
  /** @type {import('#table.js').Column<keyof KEPT>[]} */
  const columns = [
    { key: 'kept', title: 'Kept by the allocator', value: (part) => KEPT[part],
      cell: (part) => [KEPT[part], part === 'pinned' && ' · ', part === 'pinned' && state.link({ view: 'sites', metric: part, sort: '', stretch: '' }, '', 'by site')] },
    ...censuses.map((census) => ({
      key: `kept_${census.moment}`, title: census.elapsed_ns ? `${census.moment === 'peak' ? 'Peak' : 'Last'}, at ${duration(census.elapsed_ns)}` : 'When inspected', format: size,
      value: (/** @type {keyof KEPT} */ part) => census[part],
      cell: (/** @type {keyof KEPT} */ part) => [figure(census[part], size), shareBar(census[part], census.releasable + census.pinned)],
    })),
  ];
  return table(columns, parts, { label: 'Kept by the allocator' });
}

/** @param {import('#data.js').Resident} resident @param {import('#data.js').Recording} data */
export function residentView({ process, peak, end, remedy }, { report, findings, resident_titles: titles }) {
  const owner = report.processes.find(({ id }) => id === process);
  const parts = Object.keys(titles);
  const color = (/** @type {string} */ part) => paletteColor(part === 'other' ? -1 : parts.indexOf(part));
  const moments = owner?.inspection ? [{ key: 'end', title: 'When inspected', ...end }]
    : [{ key: 'highest', title: 'Highest measured', ...peak }, { key: 'end', title: 'Last measured', ...end }];
  const bars = moments.map((moment) => html('div', { class: 'resident-bar' },
    html('p', {}, html('b', {}, `${moment.title}: `), figure(moment.total, size),
      !owner?.inspection && html('span', { class: 'faint' }, ` at ${duration(moment.elapsed_ns)}`)),
    html('div', {}, ...parts.map((part) => html('i', {
      title: `${titles[part]}: ${size(moment.parts[part])}`,
      style: `width: ${(100 * moment.parts[part]) / peak.total}%; background: ${color(part)}`,
    })))));
  /** @type {import('#table.js').Column<string>[]} */
  const columns = [
    { key: 'part', title: 'Part', value: (part) => titles[part], cell: (part) => [swatch(color(part)), titles[part], part === 'allocator' && end.has_unrecorded_blocks && ' *'] },
    ...moments.map(({ key, title, total, parts: bytes }) => ({
      key, title, format: size, value: (/** @type {string} */ part) => bytes[part],
      cell: (/** @type {string} */ part) => [figure(bytes[part], size), shareBar(bytes[part], total)],
    })),
  ];
  const censuses = report.window ? [] : report.page_censuses.filter((census) => census.process === process && census.pinned !== null);
  return [
    ...bars,
    remedy && notice('What to try', remedy, true),
    table(columns, parts, { label: 'Resident memory' }),
    caption(`Measured in ${owner?.name} (pid ${owner?.pid}). The parts add up to the kernel’s figure.`),
    censuses.length > 0 && allocatorShare(censuses),
    ...findings.filter(({ kind }) => kind === 'resident').map((found) => caption(sentence(found))),
  ];
}

// Where one process's resident memory went.
import { paletteColor } from '#colors.js';
import { caption, html, swatch } from '#dom.js';
import { notice } from '#findings.js';
import { sum } from '#model.js';
import { table } from '#table.js';
import { duration, figure, shareBar, size } from '#units.js';

/** @param {import('#data.js').Resident} resident @param {import('#data.js').Process[]} processes */
export function residentView({ process, titles, moments, remedy, has_unbooked }, processes) {
  const owner = processes.find(({ id }) => id === process);
  const parts = [...titles.keys()];
  const color = (/** @type {number} */ part) => paletteColor(part === titles.length - 1 ? -1 : part);
  const widest = Math.max(...moments.map((moment) => sum(moment.parts)));
  const labels = ['At its highest', 'At the end'];
  const bars = moments.map((moment, i) => html('div', { class: 'resident-bar' },
    html('p', {}, html('b', {}, `${labels[i]}: `), figure(sum(moment.parts), size), html('span', { class: 'faint' }, ` at ${duration(moment.elapsed_ns)}`)),
    html('div', {}, ...parts.map((part) => html('i', {
      title: `${titles[part]}: ${size(moment.parts[part])}`,
      style: `width: ${(100 * moment.parts[part]) / widest}%; background: ${color(part)}`,
    })))));
  /** @type {import('#table.js').Column<number>[]} */
  const columns = [
    { key: 'part', title: 'Part', value: (part) => titles[part], cell: (part) => [swatch(color(part)), titles[part]] },
    ...moments.map(({ parts: bytes }, i) => ({
      key: ['highest', 'end'][i], title: labels[i], format: size, value: (/** @type {number} */ part) => bytes[part],
      cell: (/** @type {number} */ part) => [figure(bytes[part], size), shareBar(bytes[part], sum(bytes))],
    })),
  ];
  return [
    ...bars,
    remedy && notice('What to try', remedy, true),
    table(columns, parts, { label: 'Resident memory' }),
    caption(`Measured in ${owner?.name} (pid ${owner?.pid}). The parts add up to the kernel’s figure. Heap that was never touched is not resident.`,
      has_unbooked && ' Blocks that were inherited or not recorded count as the allocator’s.'),
  ];
}

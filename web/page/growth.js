// The sites that keep growing.
import { caption } from '#dom.js';
import { siteLink } from '#site_detail.js';
import { table } from '#table.js';
import { duration, perSecond, size } from '#units.js';

/** @param {import('#data.js').Grower[]} growers @param {import('#model.js').Model} model */
export function growthView(growers, model) {
  return [
    table([
      { key: 'grower', title: 'Site', value: ({ site }) => model.name(site), cell: ({ site }) => [siteLink(model, site)] },
      { key: 'gain', title: 'Gained', format: size, value: ({ gain }) => gain },
      { key: 'rate', title: 'Rate', format: perSecond, value: ({ rate }) => rate },
      { key: 'since', title: 'From', format: duration, value: ({ since_ns }) => since_ns },
      { key: 'until', title: 'To', format: duration, value: ({ until_ns }) => until_ns },
      { key: 'freed', title: 'At the end', value: ({ freed, whose }) => (freed ? 'freed' : 'still live') + (whose ? ` ${whose}` : '') },
    ], growers, { label: 'Growth' }),
    caption('Lasting growth only: warm-up and a sawtooth do not count. The figures come from the timeline’s samples.'),
  ];
}

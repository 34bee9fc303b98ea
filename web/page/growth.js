// The sites that keep growing.
import { caption } from '#dom.js';
import { siteLink } from '#site_link.js';
import { table } from '#table.js';
import { duration, perSecond, size } from '#units.js';

/** @param {import('#data.js').Grower} grower */
function growthOutcome({ outcome, space, whose }) {
  return [outcome ?? 'still growing', space === 'mapped' && 'in mappings', space === 'pool' && 'in a pool', whose].filter(Boolean).join(', ');
}

/** @param {import('#data.js').Grower[]} growers @param {import('#model.js').Model} model */
export function growthView(growers, model) {
  /** @type {import('#table.js').Column<import('#data.js').Grower>[]} */
  const times = [
    { key: 'rate', title: 'Rate', format: perSecond, value: ({ bytes_per_second }) => bytes_per_second ?? 0 },
    { key: 'since', title: 'From', format: duration, value: ({ since_ns }) => since_ns ?? 0 },
    { key: 'until', title: 'To', format: duration, value: ({ until_ns }) => until_ns ?? 0 },
  ];
  return [
    table([
      { key: 'grower', title: 'Site', value: ({ site }) => model.name(site), cell: ({ site }) => [siteLink(model, site)] },
      { key: 'gain', title: 'Gained', format: size, value: ({ gain }) => gain },
      ...(growers[0].until_ns === null ? [] : times),
      { key: 'freed', title: 'At the end', value: growthOutcome },
    ], growers, { label: 'Growth' }),
    caption('What levelled off, as warm-up does, comes last. A sawtooth and noise do not count.'),
  ];
}

// What the leak scan found: the leaks, and who holds the rest.
import { caption, html } from '#dom.js';
import { amountText, blocksLabel, holderTree } from '#holders.js';
import { placeLabel, siteLink } from '#site_link.js';
import { table } from '#table.js';
import { count, size } from '#units.js';

/** @typedef {import('#data.js').Scan} Scan */
/** @typedef {import('#model.js').Model} Model */

const REASONS = {
  indirect: 'Other possibly held blocks',
  unaligned: 'An unaligned pointer, as in a packed struct',
  tagged: 'A pointer with a tag in its top bits',
  unseen: 'Memory that could not be read, if at all',
};

/** @param {Model} model */
const siteTitle = (model) => (model.inspected ? 'Type or size' : 'Allocated by');

/** Adds up the entries that differ only in their amount. @template {{amount: import('#data.js').Amount}} Entry @param {Entry[]} entries */
function summed(entries) {
  /** @type {Map<string, Entry>} */
  const sums = new Map();
  for (const entry of entries) {
    const key = JSON.stringify({ ...entry, amount: undefined });
    const { bytes, blocks } = sums.get(key)?.amount ?? { bytes: 0, blocks: 0 };
    sums.set(key, { ...entry, amount: { bytes: bytes + entry.amount.bytes, blocks: blocks + entry.amount.blocks } });
  }
  return [...sums.values()];
}

/** @param {import('#data.js').Cycle} cycle @param {Model} model */
function loopLabel({ steps, doubtful }, model) {
  const [{ type, site }] = steps;
  return [html('b', {}, doubtful ? 'A cycle, or only links back: ' : 'A cycle: '),
    ...steps.flatMap((step) => [...blocksLabel(step, model, 'leaked', step.member), ' → ']),
    ...(type ? [html('code', {}, type)] : placeLabel(model, site))];
}

/** @param {Scan} scan @param {Model} model */
function leakTable({ leaks, cycles }, model) {
  const loops = new Map(cycles.map((cycle) => [cycle.site, cycle]));
  const directly = (/** @type {number} */ site) => {
    const cycle = loops.get(site);
    return cycle ? loopLabel(cycle, model) : ['Nothing else leads to it'];
  };
  const link = (/** @type {number} */ site) => siteLink(model, site, { metric: 'leaked', stretch: '' });
  return table([
    { key: 'leak', title: siteTitle(model), value: ({ site }) => model.name(site),
      cell: ({ site }) => [link(site), model.type(site) && html('small', {}, model.type(site))] },
    { key: 'through', title: 'How it was lost', value: ({ through }) => (through ? model.name(through) : ''),
      cell: ({ site, through }) => (through ? [`With a leaked block ${model.inspected ? 'of' : 'from'} `, link(through)] : directly(site)) },
    { key: 'bytes', title: 'Bytes', format: size, value: ({ amount }) => amount.bytes },
    { key: 'blocks', title: 'Blocks', format: count, value: ({ amount }) => amount.blocks },
  ], summed(leaks), { label: 'Leaks', sort: 'bytes' });
}

/** @param {Scan} scan @param {Model} model */
function possibleHoldTable(scan, model) {
  return table([
    { key: 'leak', title: siteTitle(model), value: ({ site }) => model.name(site),
      cell: ({ site }) => [siteLink(model, site, { metric: 'live', stretch: '' })] },
    { key: 'through', title: 'Held only by', value: ({ reason }) => REASONS[reason], cell: ({ reason }) => [REASONS[reason]] },
    { key: 'bytes', title: 'Bytes', format: size, value: ({ amount }) => amount.bytes },
    { key: 'blocks', title: 'Blocks', format: count, value: ({ amount }) => amount.blocks },
  ], summed(scan.possible_holds), { label: 'Possibly held', sort: 'bytes' });
}

/** @param {Scan} scan @param {Model} model @param {import('#data.js').Process[]} processes */
export function leaksView(scan, model, processes) {
  const { direct, indirect, suppressed, reachable } = scan;
  const through = indirect.blocks ? `, and ${amountText(indirect)} that only they point to` : '';
  return [
    html('p', { class: 'lead' }, html('b', {}, 'Leaked: '), scan.leaks.length ? `${amountText(direct)}${through}.` : 'nothing.',
      suppressed.blocks > 0 && ` Suppressions hid ${amountText(suppressed)}.`),
    scan.leaks.length > 0 && leakTable(scan, model),
    scan.possible_holds.length > 0 && html('p', { class: 'lead' }, html('b', {}, 'Possibly held: '), `${amountText(scan.possibly_held)}.`),
    scan.possible_holds.length > 0 && possibleHoldTable(scan, model),
    html('p', { class: 'lead' }, html('b', {}, 'Still reachable: '), `${amountText(reachable)}.`),
    holderTree(scan, model, processes),
    caption('Each line gives what would be freed with it. The smallest holders may be left out.'),
  ];
}

// What the leak scan found: the leaks, and who holds the rest.
import { caption, html } from '#dom.js';
import { basename } from '#model.js';
import { siteLink } from '#site_detail.js';
import { table } from '#table.js';
import { count, countOf, figure, shareBar, size } from '#units.js';

/** @typedef {import('#data.js').Scan} Scan @typedef {import('#data.js').Holder} Holder */
/** @typedef {import('#model.js').Model} Model */

const ROOT_KINDS = {
  blocks: '', global: 'global', stack: 'stack of thread', thread_local: 'thread-local', mapping: 'mapping',
  unbooked: 'blocks that were not recorded',
  runtime: 'the loader or the allocator',
  kernel: 'the kernel, in an epoll set or a timer',
  annotation: 'an annotation for LeakSanitizer',
};
const REASONS = {
  indirect: 'Other possibly held blocks',
  unaligned: 'An unaligned pointer, as in a packed struct',
  tagged: 'A pointer with a tag in its top bits',
};
const MOST_CHILDREN = 25;

/** @param {import('#data.js').Amount} amount */
function amountText({ bytes, blocks }) {
  return `${size(bytes)} in ${countOf(blocks, 'block')}`;
}

/** @param {Scan} scan @param {Model} model */
function leakTable({ leaks }, model) {
  const link = (/** @type {number} */ site) => siteLink(model, site, { metric: 'leaked', stretch: '' });
  return table([
    { key: 'leak', title: 'Allocated by', value: ({ site }) => model.name(site), cell: ({ site }) => [link(site)] },
    { key: 'through', title: 'How it was lost', value: ({ through }) => (through ? model.name(through) : ''),
      cell: ({ through }) => (through ? ['With a leaked block from ', link(through)] : ['Nothing points to it']) },
    { key: 'bytes', title: 'Bytes', format: size, value: ({ amount }) => amount.bytes },
    { key: 'blocks', title: 'Blocks', format: count, value: ({ amount }) => amount.blocks },
  ], leaks, { label: 'Leaks', sort: 'bytes' });
}

/** @param {Scan} scan @param {Model} model */
function possibleHoldTable(scan, model) {
  /** @type {Map<string, Scan['possible_holds'][number]>} */
  const rows = new Map();
  for (const { site, reason, amount } of scan.possible_holds) {
    const { bytes, blocks } = rows.get(`${site} ${reason}`)?.amount ?? { bytes: 0, blocks: 0 };
    rows.set(`${site} ${reason}`, { site, reason, amount: { bytes: bytes + amount.bytes, blocks: blocks + amount.blocks } });
  }
  return table([
    { key: 'leak', title: 'Allocated by', value: ({ site }) => model.name(site),
      cell: ({ site }) => [siteLink(model, site, { metric: 'live', stretch: '' })] },
    { key: 'through', title: 'Held only by', value: ({ reason }) => REASONS[reason], cell: ({ reason }) => [REASONS[reason]] },
    { key: 'bytes', title: 'Bytes', format: size, value: ({ amount }) => amount.bytes },
    { key: 'blocks', title: 'Blocks', format: count, value: ({ amount }) => amount.blocks },
  ], [...rows.values()], { label: 'Possibly held', sort: 'bytes' });
}

/** @param {Holder} holder @param {Model} model */
function holderLabel({ kind, site, name, file, line, own, shared }, model) {
  const faint = (/** @type {string} */ text) => html('span', { class: 'faint' }, text);
  if (kind === 'blocks') return [siteLink(model, site, { metric: 'live', stretch: '' }), faint(` · ${amountText(own)}`)];
  return [faint(`${ROOT_KINDS[kind]} `), name && html('code', {}, name),
    file && faint(` ${basename(file)}${line ? `:${line}` : ''}`), shared && faint(', together with other roots')];
}

/** @param {Scan} scan @param {Model} model @param {import('#data.js').Process[]} processes */
function holderTree({ holders, reachable }, model, processes) {
  /** @type {Map<number, Holder[]>} */
  const children = new Map();
  for (const holder of holders.toSorted((a, b) => b.retained.bytes - a.retained.bytes)) {
    if (!children.get(holder.parent)?.push(holder)) children.set(holder.parent, [holder]);
  }
  const pids = new Map(processes.map(({ id, pid }) => [id, pid]));

  /** @param {Holder} holder @param {number} depth @returns {HTMLElement} */
  function branch(holder, depth) {
    const row = [figure(holder.retained.bytes, size), shareBar(holder.retained.bytes, reachable.bytes),
      html('span', { class: 'holder', style: `--depth: ${Math.min(depth, 12)}` }, ...holderLabel(holder, model),
        !depth && pids.size > 1 && html('span', { class: 'faint' }, ` in pid ${pids.get(holder.process)}`))];
    if (!children.has(holder.id)) return html('div', { class: 'held' }, ...row);
    const element = html('details', {}, html('summary', { class: 'held' }, ...row));
    const expand = () => element.children.length === 1 && element.append(...list(holder.id, depth + 1));
    element.addEventListener('toggle', expand);
    element.open = depth < 4 && holder.retained.bytes > reachable.bytes / 20;
    if (element.open) expand();
    return element;
  }

  /** @param {number} parent @param {number} depth */
  function list(parent, depth, first = 0) {
    const all = children.get(parent) ?? [];
    const shown = all.slice(first, first + MOST_CHILDREN).map((holder) => branch(holder, depth));
    const rest = all.length - first - shown.length;
    if (!rest) return shown;
    const more = html('button', { class: 'more' }, `Show more of the other ${count(rest)}`);
    more.addEventListener('click', () => more.replaceWith(...list(parent, depth, first + MOST_CHILDREN)));
    return [...shown, more];
  }
  return html('div', { class: 'holders' }, ...list(0, 0));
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
    caption('Each line gives what would be freed with it. Holders of less than 0.01% are left out.'),
  ];
}

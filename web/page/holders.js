// Who holds the blocks that a scan found reachable.
import { caption, html } from '#dom.js';
import { basename } from '#model.js';
import { siteLink } from '#site_link.js';
import { tree } from '#tree.js';
import { withMember } from '#types.js';
import { countOf, size } from '#units.js';

/** @typedef {import('#data.js').Scan} Scan @typedef {import('#data.js').Holder} Holder */
/** @typedef {import('#model.js').Model} Model @typedef {import('#data.js').Process} Process */

const ROOT_KINDS = {
  global: 'global', stack: 'stack of thread', thread_local: 'thread-local', mapping: 'mapping',
  unbooked: 'blocks that were not recorded',
  runtime: 'the loader or the allocator',
  kernel: 'the kernel, in an epoll set or a timer',
  annotation: 'an annotation for LeakSanitizer',
};

/** @param {string} text */
const faint = (text) => html('span', { class: 'faint' }, text);

/** @param {import('#data.js').Amount} amount */
export function amountText({ bytes, blocks }) {
  return `${size(bytes)} in ${countOf(blocks, 'block')}`;
}

/** Blocks by their type and their site. @param {{site: number, type: ?string}} blocks @param {Model} model @param {string} metric @param {?string} [member] */
export function blocksLabel({ site, type }, model, metric, member) {
  const link = siteLink(model, site, { metric, stretch: '' });
  if (!type) return [link];
  // The sites of an inspected process are named after their types.
  return model.where(site) ? [withMember(type, member), faint(' from '), link] : [withMember(type, member)];
}

/** @param {Holder} holder @param {Model} model @param {Process[]} processes @param {?string} [member] It leads on from there. */
function holderLabel({ kind, site, type, name, file, line, shared, process }, model, processes, member) {
  if (kind === 'blocks') return blocksLabel({ site, type }, model, 'live', member);
  return [kind === 'stack' && member && withMember(member), kind === 'stack' && member && faint(' on the '),
    faint(`${ROOT_KINDS[kind]} `), name && withMember(name, kind === 'global' ? member : null),
    file && faint(` ${basename(file)}${line ? `:${line}` : ''}`), shared && faint(', together with other roots'),
    processes.some(({ pid }) => pid !== processes[0].pid) && faint(` in pid ${processes.find(({ id }) => id === process)?.pid}`)];
}

/** From each root to all that it keeps. @param {Scan} scan @param {Model} model @param {Process[]} processes */
export function holderTree({ holders, reachable }, model, processes) {
  /** @type {Map<number, Holder[]>} */
  const children = new Map();
  for (const holder of holders.toSorted((a, b) => b.retained.bytes - a.retained.bytes)) {
    if (!children.get(holder.parent)?.push(holder)) children.set(holder.parent, [holder]);
  }
  /** @param {number} parent @returns {import('#tree.js').Branch[]} */
  const branches = (parent) => (children.get(parent) ?? []).map((holder) => ({
    key: String(holder.id),
    value: holder.retained.bytes,
    label: () => [holder.member && withMember(holder.member), holder.member && faint(' → '), ...holderLabel(holder, model, processes),
      holder.kind === 'blocks' && faint(` · ${amountText(holder.own)}`)],
    children: children.has(holder.id) ? () => branches(holder.id) : undefined,
  }));
  return tree('holders', branches(0), size, reachable.bytes);
}

/**
 * The paths from roots to the blocks of some rows.
 * @param {Scan} scan @param {Model} model @param {Process[]} processes @param {number[]} rows
 */
export function heldBy({ holders }, model, processes, rows) {
  const byId = new Map(holders.map((holder) => [holder.id, holder]));
  const wanted = new Set(rows);
  /** Paths that read alike are one. @type {Map<string, import('#tree.js').Branch>} */
  const paths = new Map();
  for (const last of holders.filter(({ row }) => row !== null && wanted.has(row))) {
    /** Each with the member that leads on from it. @type {Holder[]} */
    const steps = [];
    for (let next = last, step = byId.get(last.parent); step; next = step, step = byId.get(step.parent)) {
      if (step.site !== next.site || step.type !== next.type) steps.unshift({ ...step, member: next.member });
    }
    const key = steps.map(({ id, site, member }) => `${site || `root${id}`}.${member}`).join();
    const label = () => [...steps.flatMap((step) => [...holderLabel(step, model, processes, step.member), faint(' → ')]), 'these'];
    paths.set(key, { key, label, value: last.own.bytes + (paths.get(key)?.value ?? 0) });
  }
  if (!paths.size && !rows.some((row) => model.figures.live[row] > model.figures.leaked[row])) return null;
  return html('div', { class: 'held-by' }, html('h3', {}, 'Held by'),
    paths.size ? tree(`held:${model.sites[rows[0]]}`, [...paths.values()].sort((a, b) => b.value - a.value), size)
      : caption('The scan lists no holder of these blocks.'));
}

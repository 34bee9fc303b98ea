// The scanned blocks by type, in one recording or two.
import { caption, html } from '#dom.js';
import { sum } from '#model.js';
import { siteLink } from '#site_link.js';
import { table } from '#table.js';
import { change, count, figure, shareBar, size } from '#units.js';

/** @typedef {import('#data.js').TypeTotal} TypeTotal */

/** @type {import('#table.js').Column<{type: ?string, label: string}>} */
const TYPE_COLUMN = {
  key: 'type', title: 'Type', value: ({ label }) => label,
  cell: ({ type, label }) => [type === null ? html('span', { class: 'faint' }, label) : html('code', { title: type }, label)],
};

const explanation = () => caption('The blocks that were live at the scan. A container’s nodes and buffers count as the container. ',
  'Types take vtables, or a build with -g.');

/** "Session" and "buffer" make "Session.buffer". @param {string} name @param {?string} [member] */
export function withMember(name, member) {
  return html('code', {}, member ? `${name}${member.startsWith('[') ? '' : '.'}${member}` : name);
}

/** @param {TypeTotal[]} types @param {import('#model.js').Model} model @param {string} metric */
export function typesView(types, model, metric) {
  const total = sum(types.map(({ live }) => live));
  return [table([
    TYPE_COLUMN,
    { key: 'live', title: 'Live', format: size, value: ({ live }) => live, cell: ({ live }) => [figure(live, size), shareBar(live, total)] },
    { key: 'blocks', title: 'Blocks', format: count, value: (row) => row.live_blocks },
    { key: 'leaked', title: 'Leaked', format: size, value: ({ leaked }) => leaked || NaN },
    { key: 'origin', title: 'Largest site', value: ({ site }) => (site ? model.name(site) : ''),
      cell: ({ site }) => [site > 0 && siteLink(model, site, { metric: 'live', stretch: '' })] },
  ], types, { label: 'Types', sort: metric === 'leaked' ? metric : 'live' }), explanation()];
}

/** @param {TypeTotal[]} before @param {TypeTotal[]} after @param {string} metric */
export function typeChangesView(before, after, metric) {
  const [was, is] = [before, after].map((side) => new Map(side.map((total) => [total.type, total])));
  const gainColumn = (/** @type {'live' | 'leaked'} */ key, /** @type {string} */ title) => {
    const gain = (/** @type {TypeTotal} */ { type }) => (is.get(type)?.[key] ?? 0) - (was.get(type)?.[key] ?? 0);
    return { key, title, format: size, value: (/** @type {TypeTotal} */ row) => gain(row) || NaN,
      cell: (/** @type {TypeTotal} */ row) => [change(gain(row), size)] };
  };
  return [table([
    TYPE_COLUMN,
    gainColumn('live', 'Change'),
    { key: 'before', title: 'Before', format: size, value: ({ type }) => was.get(type)?.live ?? 0 },
    { key: 'after', title: 'After', format: size, value: ({ type }) => is.get(type)?.live ?? 0 },
    gainColumn('leaked', 'Change in leaks'),
  ], [...new Map([...was, ...is]).values()], { label: 'Types', sort: metric === 'leaked' ? metric : 'live' }), explanation()];
}

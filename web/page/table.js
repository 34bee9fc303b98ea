// A sortable table that shows its rows a page at a time.
import { fill, html } from '#dom.js';
import * as state from '#state.js';
import { count, figure } from '#units.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} key Names it in the URL.
 * @property {string} title
 * @property {(row: Row) => number | string} value What it sorts by. NaN is shown as nothing.
 * @property {import('#units.js').Format} [format] Makes it a column of figures.
 * @property {(row: Row) => import('#dom.js').Child[]} [cell] Shown instead of the value.
 * @property {string} [hint]
 */

const PAGE = 50;
const phone = matchMedia('(max-width: 720px)');

/** @template Row @param {Row[]} rows @param {Column<Row>} column @param {boolean} reversed */
function sorted(rows, column, reversed) {
  const keyed = rows.map((row) => ({ row, key: column.value(row) }));
  const sign = reversed ? -1 : 1;
  keyed.sort(({ key: a }, { key: b }) => {
    if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
    return sign * (column.format ? Number(b) - Number(a) : Number(a > b) - Number(a < b));
  });
  return keyed.map(({ row }) => row);
}

/** @template Row @param {Column<Row>} column @param {Row} row */
function cell(column, row) {
  const value = column.value(row);
  const plain = column.format ? !Number.isNaN(value) && figure(Number(value), column.format) : String(value);
  return html('td', { class: column.format ? 'number' : 'text', 'data-column': column.key }, ...(column.cell?.(row) ?? [plain]));
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {{label: string, sort?: string, lead?: string, sortKey?: state.Key, open?: Row, detail?: () => Node}} options
 *   `sort` holds until the reader chooses. On a phone the `lead` column comes second. `detail` goes under the row that is `open`.
 */
export function table(columns, rows, { label, sort, lead = sort, sortKey = `sort-${label}`, open, detail }) {
  if (phone.matches) columns = [columns[0], ...columns.slice(1).sort((a, b) => Number(b.key === lead) - Number(a.key === lead))];
  const chosen = columns.find(({ key }) => key === state.get(sortKey).replace(/^-/, ''));
  const order = chosen ?? columns.find(({ key }) => key === sort);
  const reversed = Boolean(chosen) && state.get(sortKey).startsWith('-');
  const all = order ? sorted(rows, order, reversed) : rows;

  const heads = columns.map((column) => html('th', {
    class: column.format ? 'number' : 'text', title: column.hint,
    'aria-sort': column !== order ? undefined : Boolean(column.format) === reversed ? 'ascending' : 'descending',
  }, html('button', {
    'data-key': `${label}:${column.key}`,
    click: () => state.set({ [sortKey]: (column === order && !reversed ? '-' : '') + column.key }),
  }, column.title)));
  const body = html('tbody');
  const limit = () => state.opened.get(label) ?? PAGE;
  const more = html('button', { class: 'more', 'data-key': `${label}:more`, click: () => {
    const first = limit();
    state.opened.set(label, first * 3);
    show();
    const added = /** @type {HTMLElement} */ (body.querySelectorAll(':scope > :not(.detail)')[first]);
    added.tabIndex = -1;
    added.focus({ preventScroll: true });
  } });
  const show = () => {
    const page = all.filter((row, i) => i < limit() || row === open);
    fill(body);
    for (const row of page) {
      body.append(html('tr', { class: row === open ? 'open' : undefined }, ...columns.map((column) => cell(column, row))));
      if (row === open) body.append(html('tr', { class: 'detail' }, html('td', { colspan: columns.length }, detail?.())));
    }
    more.hidden = page.length === all.length;
    more.textContent = `Show more of the other ${count(all.length - page.length)}`;
  };
  show();
  return html('div', { class: 'table' },
    html('table', { 'aria-label': label }, html('thead', {}, html('tr', {}, ...heads)), body), more);
}

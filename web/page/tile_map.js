// An added table's rows as tiles, in their own order. A click shows the row.
import { fill, html } from '#dom.js';
import { count, size } from '#units.js';

/** @param {import('#data.js').Table} added */
export function tileMap({ title, columns, rows, map_column: weight }) {
  const detail = html('div', { class: 'tile-detail' }, html('p', { class: 'faint' }, 'Choose a tile to see what it is.'));
  const tiles = rows.map((row) => {
    const texts = columns.map(({ unit }, i) => ({ bytes: size, count, text: () => String(row[i]) })[unit](Number(row[i])));
    // Sizes span many powers of ten, so a tile's width follows the logarithm.
    const width = 6 + 3 * Math.log2(1 + Number(row[weight]));
    const tile = html('button', {
      style: `width: ${width}px`, title: texts.slice(0, weight + 1).join(' '), 'aria-pressed': false,
      click: () => {
        for (const other of tiles) other.setAttribute('aria-pressed', String(other === tile));
        fill(detail, ...columns.map((column, i) => html('p', {}, html('span', { class: 'faint' }, `${column.title}: `), texts[i])));
      },
    });
    return tile;
  });
  return html('div', {}, html('div', { class: 'tiles', role: 'group', 'aria-label': `Map of ${title}` }, ...tiles), detail);
}

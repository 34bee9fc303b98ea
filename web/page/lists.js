// The views that are plain tables: pools, marks, and any that the page's writer added.
import { caption, html } from '#dom.js';
import { table } from '#table.js';
import { tileMap } from '#tile_map.js';
import { count, duration, size } from '#units.js';

/** @typedef {import('#data.js').Process} Process @typedef {import('#metrics.js').Metric} Metric */

/**
 * @template Row
 * @param {Metric[]} metrics @param {(row: Row) => import('#data.js').Account} account
 * @returns {import('#table.js').Column<Row>[]}
 */
export function accountColumns(metrics, account) {
  return metrics.filter(({ key, onRequest }) => key !== 'leaked' && !onRequest)
    .map(({ key, label, format }) => ({ key, title: label, format, value: (row) => account(row)[key] ?? NaN }));
}

/** @param {(import('#data.js').Account & {name: string})[]} pools @param {Metric[]} metrics */
export function poolsView(pools, metrics) {
  /** @type {import('#table.js').Column<pools[0]>[]} */
  const columns = [{ key: 'pool', title: 'Pool', value: ({ name }) => name }, ...accountColumns(metrics, (/** @type {pools[0]} */ pool) => pool)];
  return [table(columns, pools, { label: 'Pools', sort: 'peak' }),
    caption('A pool’s blocks lie within the heap or the program’s mappings, so they are not added to those. ',
      'For a page about their stacks, report with ', html('code', {}, '--pools'), '.')];
}

/** @param {import('#data.js').Report['marks']} marks @param {Process[]} processes */
export function marksView(marks, processes) {
  const pids = new Map(processes.map(({ id, pid }) => [id, pid]));
  return [table([
    { key: 'mark', title: 'Mark', value: ({ name }) => name },
    { key: 'time', title: 'Time', format: duration, value: ({ elapsed_ns }) => elapsed_ns },
    { key: 'live', title: 'Heap then', format: size, value: ({ live }) => live },
    { key: 'pid', title: 'Pid', format: String, value: ({ process }) => pids.get(process) ?? NaN },
  ], marks, { label: 'Marks' })];
}

/** @param {import('#data.js').Table} added */
export function addedTableView(added) {
  /** @type {import('#table.js').Column<(string | number)[]>[]} */
  const columns = added.columns.map(({ title, unit }, i) =>
    ({ key: `column${i}`, title, format: { bytes: size, count, text: undefined }[unit], value: (row) => row[i] }));
  const sort = added.map_column ? `column${added.map_column}` : undefined;
  return [sort && tileMap(added), table(columns, added.rows, { label: added.title, sort }), added.caption && caption(added.caption)];
}

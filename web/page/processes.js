// The processes, as the tree of the text report, and their threads. A click on one narrows the page to it.
import { caption, html } from '#dom.js';
import { accountColumns } from '#lists.js';
import * as state from '#state.js';
import { table } from '#table.js';
import { count } from '#units.js';

/** @typedef {import('#data.js').Recording} Recording @typedef {import('#data.js').Process} Process */
/** @typedef {import('#data.js').Account} Account @typedef {import('#metrics.js').Metric} Metric */

/**
 * @typedef {object} Row
 * @property {number} position In the tree.
 * @property {number} depth
 * @property {Process} shown The largest, or what it became by exec.
 * @property {Process[]} members
 * @property {number} pids How many they have.
 */

const DEEPEST_INDENT = 8;

/** @param {Process} process */
function ending(process) {
  if (process.ending === 'exited') return `exit status ${process.exit_status}`;
  if (process.ending === 'killed') return `killed by signal ${process.signal}`;
  return process.ending === 'replaced' ? 'called exec' : process.ending;
}

/** @param {Row} row */
function rowEnding({ members, pids, shown }) {
  const killed = members.filter((member) => member.ending === 'killed').length;
  return pids > 1 && killed ? `${count(killed)} killed` : ending(shown);
}

/** A row for each process of a group. @param {Row} group @returns {Row[]} */
function memberRows({ members }) {
  /** @type {Map<number, Process[]>} */
  const byPid = new Map();
  for (const member of members) byPid.set(member.pid, [...byPid.get(member.pid) ?? [], member]);
  return [...byPid.values()].map((programs, position) =>
    ({ position, depth: 0, shown: programs[programs.length - 1], members: programs, pids: 1 }));
}

/** @param {Recording} data @param {Row} row @param {boolean} indented */
function processCell({ narrowings }, { position, depth, shown, members, pids }, indented) {
  const { pid, name } = shown;
  const label = html('span', { class: 'name' }, pids > 1 ? `${count(pids)} × ${name}` : name + (shown.origin === 'forked' ? ' (fork)' : ''));
  const launcher = members.find((member) => member !== shown && member.origin !== 'forked');
  const detail = pids > 1 ? `the largest is pid ${pid}` : [launcher && `started as ${launcher.name}`, shown.command].filter(Boolean).join(': ');
  const [open, chosen] = [state.get('group') === String(position), state.get('pid') === String(pid)];
  const action = pids > 1
    ? { 'aria-expanded': open, 'data-key': `group:${position}`, click: () => state.set({ group: open ? '' : String(position) }) }
    : narrowings.some((part) => part.pid === pid) &&
      { 'aria-pressed': chosen, 'data-key': `process:${shown.id}`, click: () => state.set({ pid: chosen ? '' : String(pid) }) };
  const style = `--depth: ${indented ? Math.min(depth, DEEPEST_INDENT) : 0}`;
  return html(action ? 'button' : 'div', { class: 'process', style, title: detail, ...action },
    indented && depth > 0 && html('span', { class: 'faint', 'aria-hidden': true }, '└ '), label, html('small', {}, detail));
}

/** @param {Recording} data @param {Metric[]} metrics @param {string} lead */
function processTable(data, metrics, lead) {
  const byId = new Map(data.report.processes.map((process) => [process.id, process]));
  const find = (/** @type {number} */ id) => /** @type {Process} */ (byId.get(id));
  /** @type {Map<number, Account>} */
  const accounts = new Map();
  for (const { process, account } of data.threads) {
    accounts.set(process, Object.fromEntries(metrics.map(({ key }) => [key, account[key] + (accounts.get(process)?.[key] ?? 0)])));
  }
  // Processes peak at different moments, so their peaks do not add.
  const account = (/** @type {Row} */ { members }) => Object.fromEntries(metrics.map(({ key }) => [key,
    members.map(({ id }) => accounts.get(id)?.[key] ?? 0).reduce((a, b) => (key === 'peak' ? Math.max(a, b) : a + b))]));

  const indented = ['', 'process'].includes(state.get('sort-Processes'));
  /** @type {import('#table.js').Column<Row>[]} */
  const columns = [
    { key: 'process', title: 'Process', value: (row) => row.position, cell: (row) => [processCell(data, row, indented)] },
    { key: 'pid', title: 'Pid', format: String, value: (row) => (row.pids > 1 ? NaN : row.shown.pid) },
    { key: 'threads', title: 'Threads', format: count, value: (row) => row.shown.threads },
    ...accountColumns(metrics, account),
    { key: 'ending', title: 'Ending', value: rowEnding },
  ];
  const rows = data.process_tree.map(({ depth, largest, members }, position) =>
    ({ position, depth, shown: find(largest), members: members.map(find), pids: new Set(members.map((id) => find(id).pid)).size }));
  const open = rows.find(({ position, pids }) => pids > 1 && state.get('group') === String(position));
  return table(columns, rows, {
    label: 'Processes', sort: 'process', lead, open,
    detail: open && (() => html('div', { class: 'members' }, table(columns, memberRows(open), { label: 'Group', sort: 'peak', lead }))),
  });
}

/** @param {Recording} data @param {Process[]} chosen @param {Metric[]} metrics @param {string} lead */
function threadTable({ threads }, chosen, metrics, lead) {
  const byId = new Map(chosen.map((process) => [process.id, process]));
  /** @typedef {import('#data.js').Thread} Thread */
  /** @type {import('#table.js').Column<Thread>[]} */
  const columns = [
    { key: 'thread', title: 'Thread', value: ({ name, main }) => (name || '[unnamed]') + (main ? ' (main thread)' : '') },
    { key: 'pid', title: 'Pid', format: String, value: ({ process }) => byId.get(process)?.pid ?? NaN },
    ...accountColumns(metrics, (/** @type {Thread} */ thread) => thread.account),
  ];
  return table(columns, threads.filter(({ process }) => byId.has(process)), { label: 'Threads', sort: 'peak', lead });
}

/** The tree stays whole, as the way to the others. @param {Recording} whole @param {Process[]} chosen @param {Metric[]} metrics */
export function processesView(whole, chosen, metrics) {
  const lead = metrics.find(({ key }) => key === state.get('metric'))?.key ?? metrics[0].key;
  const [pids, narrowable] = [new Set(whole.report.processes.map(({ pid }) => pid)).size, whole.narrowings.length];
  return [
    processTable(whole, metrics, lead),
    caption(metrics[0].key === 'peak' && 'A peak here is the process’s own. ', narrowable > 0 && 'Click a process to narrow the whole page to it. ',
      pids > Math.max(1, narrowable) && `The page has room for that of the largest ${count(narrowable)}; for another, report with --pid.`),
    ...(chosen[0]?.inspection ? [] : [
      threadTable(whole, chosen, metrics, lead),
      caption('A process’s threads of one name are counted together, at its own peak. A block counts for the thread that allocated it.'),
    ]),
  ];
}

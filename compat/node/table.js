// Lays out the callers of `heapledger report LOG --format json` as node-mtrace's table.
'use strict';

/**
 * @typedef {object} Caller
 * @property {string?} address
 * @property {string?} module
 * @property {string?} symbol
 * @property {string?} function
 * @property {number?} offset
 * @property {number} live
 * @property {number} live_blocks
 * @property {number} allocations
 */

const HEADINGS = ['Addr', 'Size', 'Count', 'Traffic', 'Module', 'Symbol', 'Offs'];
const NUMERIC = new Set(['Size', 'Count', 'Traffic']);
const UNITS = ['KB', 'MB', 'GB', 'TB'];
const MODULE_WIDTH = 32;
const SYMBOL_WIDTH = 48;

/** @param {number} bytes */
function sizeText(bytes) {
  if (bytes < 1000) return bytes === 1 ? '1 byte' : `${bytes} bytes`;
  const power = Math.min(Math.floor((String(bytes).length - 1) / 3), UNITS.length);
  return `${(bytes / 1024 ** power).toFixed(2)} ${UNITS[power - 1]}`;
}

/**
 * Keeps terminal controls out.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, '?');
}

/** @param {Caller} caller */
function traffic(caller) {
  return 2 * caller.allocations - caller.live_blocks;
}

/**
 * @param {Caller} caller
 * @param {boolean} resolved
 */
function row(caller, resolved) {
  const place = printable(caller.module ?? '');
  const symbol = printable((resolved ? caller.function : null) ?? caller.symbol ?? caller.function ?? '');
  const { offset } = caller;
  return [
    caller.address ?? '', sizeText(caller.live), `${caller.live_blocks}`, `${traffic(caller)}`,
    place.length > MODULE_WIDTH ? `...${place.slice(3 - MODULE_WIDTH)}` : place,
    symbol.length > SYMBOL_WIDTH ? `${symbol.slice(0, SYMBOL_WIDTH - 3)}...` : symbol,
    offset === null ? '' : `${offset < 0 ? '-' : '+'}0x${Math.abs(offset).toString(16)}`,
  ];
}

/**
 * @param {Caller[]} callers
 * @param {boolean} resolved Whether to show demangled functions, without offsets.
 * @returns {string[]} The lines.
 */
function table(callers, resolved) {
  const sum = (/** @type {(caller: Caller) => number} */ figure) =>
    callers.reduce((total, caller) => total + figure(caller), 0);
  const totals = ['TOTALS', sizeText(sum((caller) => caller.live)),
    `${sum((caller) => caller.live_blocks)}`, `${sum(traffic)}`];
  const rows = [...callers]
    .sort((a, b) => a.live - b.live || a.live_blocks - b.live_blocks || traffic(a) - traffic(b))
    .map((caller) => row(caller, resolved));
  const headings = resolved ? HEADINGS.slice(0, -1) : HEADINGS;
  const widths = headings.map((heading, column) => [totals, ...rows]
    .reduce((most, cells) => Math.max(most, cells[column]?.length ?? 0), heading.length));
  const rule = widths.map((width) => '-'.repeat(width));
  return [headings, rule, ...rows, rule, totals].map((cells) => widths
    .map((width, column) => (cells !== headings && NUMERIC.has(headings[column])
      ? cells[column].padStart(width) : (cells[column] ?? '').padEnd(width)))
    .join('  ').trimEnd());
}

module.exports = { printable, table };

#!/usr/bin/env node
// mtrace.js LOG [PID]: prints what each caller in an mtrace log has not freed.
'use strict';
const { spawnSync } = require('node:child_process');
const { findPrefix } = require('./prefix.js');
const { printable, table } = require('./table.js');

/**
 * @typedef {object} Report
 * @property {{lines: number, live_process: boolean, callers: import('./table.js').Caller[]}} log
 * @property {{partial: boolean, text: string}[]} notes
 */

const USAGE = 'usage: mtrace.js LOG [PID]';

/**
 * @param {string} log
 * @param {string[]} options
 * @returns {Report}
 */
function readLog(log, options) {
  const result = spawnSync(`${findPrefix()}/bin/heapledger`,
    ['report', '--format=json', '--top=1', ...options, '--', log],
    { encoding: 'utf8', maxBuffer: Infinity, stdio: ['inherit', 'pipe', 'pipe'] });
  if (result.error) throw result.error;
  if (result.status !== 0) throw new Error(result.stderr.trim().replace(/^heapledger: /, ''));
  const report = JSON.parse(result.stdout);
  if (!report.log) throw new Error(`${log}: is a recording, not a log; use heapledger report`);
  return report;
}

/** @param {string} text */
function warn(text) {
  console.error(`mtrace.js: ${printable(text)}`);
}

/** @param {string[]} words */
function main([log, pid, ...rest]) {
  if (log === '--help' || log === '-h') return console.log(USAGE);
  if (log === undefined) throw new Error('no log was named');
  if (rest.length > 0) throw new Error('too many arguments');
  const report = readLog(log, /^[1-9]\d{0,8}$/.test(pid) ? [`--pid=${pid}`] : []);
  const { lines, callers, live_process: resolved } = report.log;
  if (pid !== undefined && !resolved) warn(`cannot read process ${pid}, so names are as logged`);
  for (const note of report.notes) if (note.partial) warn(note.text);
  return console.log([`parsed ${lines} lines`, ...table(callers, resolved)].join('\n'));
}

// console.log() alone would let a table that was cut short pass for a whole one.
process.stdout.on('error', (/** @type {NodeJS.ErrnoException} */ error) => {
  if (error.code === 'EPIPE') return;
  warn(`standard output: ${error.message}`);
  process.exitCode = 1;
});

try {
  main(process.argv.slice(2));
} catch (error) {
  warn(error instanceof Error ? error.message : String(error));
  console.error(USAGE);
  process.exitCode = 1;
}

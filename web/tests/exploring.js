// Narrows, searches and moves about in the pages that tests/e2e/report/test_browser_page.py wrote into the current folder.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { clickFrame, currentFrame, faults, figures, fragment, page, press, text, visit } from './tab.js';

/** @param {string[]} words */
const report = (...words) => execFileSync('./heapledger', ['report', ...words], { encoding: 'utf8' });
/** @param {string[]} words */
const json = (...words) => JSON.parse(report(...words, '--format', 'json'));
const { processes } = json('test.heap');
/** The five workers, smallest first. @type {any[]} */
const workers = processes.filter((/** @type {any} */ { origin, name }) => origin === 'forked' && name === 'branches')
  .sort((/** @type {any} */ a, /** @type {any} */ b) => a.totals.peak - b.totals.peak);

/** @param {string} name */
const openSite = (name) => page.locator('button.site', { has: page.getByText(name, { exact: true }) }).first().click();
/** @param {string} table @param {string} title */
const sortBy = (table, title) => page.locator(`[aria-label=${table}] th`).getByRole('button', { name: title }).first().click();
const focusedKey = () => page.evaluate(() => document.activeElement?.getAttribute('data-key'));
/** All that a reader sees of the findings, the timeline and each view but that of the processes. */
async function everythingShown() {
  const shown = [await text('.findings'), await page.locator('.plot svg').evaluate((plot) => new XMLSerializer().serializeToString(plot)), await text('.legend')];
  for (const tab of await page.locator('nav button').allInnerTexts()) {
    await page.locator('nav').getByText(tab).dispatchEvent('click');
    shown.push(await text(tab.startsWith('Processes') ? '[aria-label=Threads]' : '.panel'));
  }
  return shown;
}

test('a click on a process makes the page that of --pid', async () => {
  const [{ pid, totals }] = workers;
  report('test.heap', '--pid', String(pid), '-o', 'pid.html');
  await visit('pid.html');
  const expected = await everythingShown();

  await visit('test.html', '#view=processes');
  await page.getByText('5 × branches').click();
  await page.locator('[aria-label=Group] tr', { has: page.locator(`[data-column=pid] [value="${pid}"]`) }).getByRole('button').click();
  assert.deepEqual(await figures('[data-finding=peak]'), [totals.peak]);
  assert.deepEqual(await everythingShown(), expected);
  await press('Flame graph');
  assert.deepEqual(await currentFrame(), ['all', totals.peak]);
  await page.getByText('Show all processes').click();
  assert.deepEqual(await currentFrame(), ['all', json('test.heap').totals.peak]);
});

test('a page of part of the time can be narrowed too', async () => {
  const { pid, start_ns, end_ns } = workers[0];
  const words = ['test.heap', '--to', `${Math.round((start_ns + end_ns) / 2e6)}ms`];
  report(...words, '-o', 'early.html');
  await visit('early.html', `#view=processes&pid=${pid}`);
  const { allocations } = json(...words, '--pid', String(pid)).totals;
  assert.deepEqual(await figures('[data-finding=allocations] .headline'), allocations ? [allocations] : []);
});

test('the timeline of one process has nothing of the others', async () => {
  await visit('test.html', `#pid=${workers[0].pid}`);
  const labels = await page.locator('.plot text[text-anchor=end]').allTextContents();
  assert.equal(workers[0].totals.peak, 3000);
  assert.match(labels.at(-1) ?? '', /^[1-3](\.5)? KiB$/);
});

test('the processes are the tree of the text', async () => {
  await visit('test.html', '#view=processes');
  const lines = report('test.heap').split('Peak of each process\n')[1].split('\n\n')[0].trimEnd().split('\n').filter((line) => /^ +[\d.]+ \w*B /.test(line));
  const peaks = await page.locator('[aria-label=Processes] [data-column=peak]').allInnerTexts();
  assert.deepEqual(peaks, lines.map((line) => /[\d.]+ \w*B/.exec(line)?.[0]));
  assert.deepEqual(await page.locator('.process .name').allInnerTexts(), ['branches', 'library', '5 × branches']);
  assert.deepEqual(await page.locator('.process').evaluateAll((all) => all.map((cell) => cell.style.getPropertyValue('--depth'))), ['0', '1', '1']);
  assert.match(await text('.process small'), /^started as sh/);
});

test('a thread has its peak in its own process', async () => {
  await visit('test.html', '#view=processes');
  const [pids, peaks] = [await figures('[aria-label=Threads] [data-column=pid]'), await figures('[aria-label=Threads] [data-column=peak]')];
  assert.deepEqual(workers.map(({ pid }) => peaks[pids.indexOf(pid)]), [3000, 6000, 9000, 12000, 15000]);
});

test('each table keeps its own order', async () => {
  await visit('test.html', '#view=processes');
  const threads = await text('[aria-label=Threads]');
  await sortBy('Processes', 'Allocations');
  assert.equal(await text('[aria-label=Threads]'), threads);
  await sortBy('Threads', 'Pid');
  assert.equal(await text('[aria-label=Processes] [aria-sort]'), 'Allocations');
});

test('static functions of one name are two frames, and a frame gives each of its lines', async () => {
  await visit('branches.html');
  await press('Bottom-up');
  await page.locator('.flame').focus();
  await page.keyboard.press('ArrowDown');
  assert.deepEqual(await currentFrame(), ['stock', 70000]);
  assert.match(await text('.status .faint'), /^annex\.c:\d+$/);
  await page.keyboard.press('ArrowRight');
  assert.deepEqual(await currentFrame(), ['stock', 40000]);
  assert.deepEqual(await figures('.status .line'), [30000, 10000]);
});

test('an opened site has a tree of callers and its holder, and follows the search', async () => {
  await visit('test.html', `#view=sites&metric=live&pid=${processes[0].pid}`);
  await openSite('keep');
  assert.deepEqual(await figures('.callers > .tree > details > summary'), [6015]);
  assert.match(await text('.callers li'), /^sell /);
  assert.deepEqual(await figures('.callers'), [6015, 1005, 1004, 1003, 1002, 1001, 1000, 2000]);
  assert.match(await text('.held-by .label'), /^global kept branches\.c:\d+ → these$/);
  assert.deepEqual(await figures('.held-by'), [8015]);
  await page.getByRole('searchbox').fill('lend');
  for (const part of ['tr.open [data-column=live]', '.callers', '.held-by']) assert.deepEqual(await figures(part), [2000]);
});

test('opening a row keeps the rows that were asked for', async () => {
  await visit('branches.html', '#view=sites');
  const rows = page.locator('button.site');
  assert.equal(await rows.count(), 50);
  await page.getByText('Show more of').click();
  const all = await rows.count();
  await rows.first().click();
  assert.ok(all > 56);
  assert.equal(await rows.count(), all);
});

test('a search counts what --filter does', async () => {
  const searches = {
    branches: ['xmalloc', 'xcalloc', 'programs/html/annex', ' lend', 'LEND', 'shelf_?1', '*.c', 'libc.so', '__libc_start_main'],
    cpp: ['ascend', 'unsigned short', 'shop::Shelf::add', 'Shelf<char>', 'stl_vector.h', 'std::vector::push_back'],
  };
  for (const [name, patterns] of Object.entries(searches)) {
    await visit(`${name}.html`, '#metric=allocated');
    for (const pattern of patterns) {
      const { allocated } = json(`${name}.heap`, '--filter', pattern.trim()).totals;
      assert.equal(allocated > 0, pattern !== 'LEND', pattern);
      await page.getByRole('searchbox').fill(pattern);
      assert.deepEqual(await figures('.matches'), [allocated], pattern);
    }
  }
});

test('a site that never freed does not shrink, though it is crowded out or its process ends', async () => {
  const { timeline, marks } = json('crowded.heap');
  const [first, last] = marks.map((/** @type {any} */ mark) => timeline.findLastIndex((/** @type {any} */ tick) => tick.elapsed_ns < mark.elapsed_ns));
  await visit('crowded.html', `#view=sites&metric=change&stretch=${first}-${last}`);
  /** @param {string} name */
  const beforeAndAfter = async (name) => (await figures(`tr:has(button.site .name:text-is("${name}"))`)).slice(-2);
  assert.deepEqual(await beforeAndAfter('keep_little'), [100, 100]);
  assert.deepEqual(await beforeAndAfter('keep_until_exit'), [50000, 50000]);
  // All that the last tick knows is that it has no more than a stack of the crowd.
  assert.deepEqual(await beforeAndAfter('borrow'), [90000, 1000]);
});

test('the zoom outlasts the timeline, the theme outlasts Back, and the focus outlasts a link', async () => {
  await visit('test.html');
  await clickFrame(2);
  const zoomed = await fragment();
  assert.match(zoomed, /zoom=/);
  await page.locator('.plot').click();
  assert.equal(await fragment(), zoomed);
  await page.getByRole('button', { name: 'Dark' }).click();
  await page.goBack();
  assert.equal(await fragment(), '#theme=dark');
  assert.equal(await page.locator('html').getAttribute('data-theme'), 'dark');
  await page.goForward();
  await page.getByText('Reset zoom').press('Enter');
  assert.equal(await focusedKey(), 'flame');
  await page.locator('.plot').press('ArrowLeft');
  await page.getByText('Show the whole run').press('Enter');
  assert.equal(await focusedKey(), 'timeline');
  await page.locator('[data-finding=peak] a').press('Enter');
  assert.equal(await page.locator('tr.open button:focus').count(), 1);
});

test('a comparison has what grew first, or what shrank', async () => {
  await visit('diff.html', '#view=sites&metric=live');
  const changes = await figures('td[data-column=live]');
  assert.ok(changes[0] > 0);
  assert.deepEqual(changes, changes.toSorted((a, b) => b - a));
  await sortBy('Sites', 'Change');
  assert.equal((await figures('td[data-column=live]'))[0], -300000);
});

test('a file that is cut short says so, wherever it was cut', async () => {
  const whole = readFileSync('test.html');
  for (const length of [1000, whole.indexOf('importmap') + 5000, whole.indexOf('id="data"') - 40, whole.length - 500]) {
    writeFileSync('cut.html', whole.subarray(0, length));
    await page.goto(pathToFileURL('cut.html').href);
    await page.getByText(length < whole.length - 500 ? 'the file is cut short' : 'cannot be shown: the file is cut short').first().waitFor();
  }
  await visit('test.html');
  faults.length = 0;
  assert.equal(await page.getByText('cut short').count(), 0);
});

test('on a phone the chosen figure is in sight', async () => {
  await page.setViewportSize({ width: 360, height: 740 });
  for (const [view, metric] of [['sites', 'peak'], ['sites', 'temporary'], ['processes', 'allocations'], ['leaks', 'bytes']]) {
    await visit('test.html', `#view=${view}&metric=${metric}`);
    const box = await page.locator(`td[data-column=${metric}]`).first().boundingBox() ?? assert.fail();
    assert.ok(box.x + box.width <= 360 - 18, `${metric} in ${view} ends at ${box.x + box.width}`);
  }
});

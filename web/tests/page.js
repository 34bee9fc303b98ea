// Clicks through the pages that tests/e2e/report/test_browser_page.py wrote into the current folder.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { clickFrame, currentFrame, figures, FRAME_HEIGHT, fragment, page, press, text, visit } from './tab.js';

const expected = JSON.parse(readFileSync('expected.json', 'utf8'));
const report = expected.line.peak;
const LABELS = { peak: 'At peak', live: 'Live at end', leaked: 'Leaked', allocated: 'Allocated', allocations: 'Allocations', temporary: 'Temporary' };

/** @param {string} metric @param {string} name @returns {Record<string, number>} */
const entry = (metric, name) => expected.function[metric].entries.find((/** @type {any} */ found) => found.function === name);

test('the findings give the totals and name the code', async () => {
  await visit('page.html');
  for (const [finding, metric, name] of [['peak', 'peak', 'shelve'], ['leaks', 'leaked', 'mislay'], ['allocations', 'allocations', 'borrow']]) {
    assert.deepEqual(await figures(`[data-finding=${finding}]`), [report.totals[metric]]);
    assert.equal(await text(`[data-finding=${finding}] .name`), name);
  }
});

test('the flame graph has each metric, in both directions', async () => {
  await visit('page.html');
  await press('Bottom-up');
  for (const [metric, label] of Object.entries(LABELS)) {
    await press(label);
    assert.deepEqual(await currentFrame(), ['all', report.totals[metric]]);
    await clickFrame(1);
    const [largest] = expected.function[metric].entries;
    assert.deepEqual(await currentFrame(), [largest.function, largest.value]);
    await page.keyboard.press('Escape');
  }
  await press('Top-down');
  await clickFrame(1);
  assert.equal(await text('.status .name'), 'main');
});

test('keys walk and zoom the graph, and the URL restores the view', async () => {
  await visit('page.html', '#metric=live&theme=dark');
  await page.getByLabel('Fold wrappers').uncheck();
  await page.locator('.flame').focus();
  for (const key of ['ArrowDown', 'ArrowDown', 'Enter', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  const wrapper = ['xmalloc', entry('live', 'shelve').live];
  assert.deepEqual(await currentFrame(), wrapper);
  await page.goBack();
  assert.equal(await text('.status .name'), 'shelve');
  await page.goForward();
  await visit('page.html', await fragment());
  assert.deepEqual(await currentFrame(), wrapper);
  assert.equal(await page.locator('html').getAttribute('data-theme'), 'dark');
});

test('a search adds up the stacks that match', async () => {
  await visit('page.html');
  await page.keyboard.type('/shelve');
  assert.deepEqual(await figures('.matches'), [entry('peak', 'shelve').peak]);
  await press('Sites');
  assert.deepEqual(await page.locator('button.site .name').allInnerTexts(), ['shelve']);
});

test('the sites are the entries by line, and sort', async () => {
  await visit('page.html', '#view=sites');
  for (const [metric, label] of Object.entries(LABELS)) {
    await press(label);
    assert.deepEqual((await figures(`td[data-column=${metric}]`)).filter(Boolean),
      expected.line[metric].entries.map((/** @type {any} */ found) => found.value));
  }
  const heading = page.getByRole('button', { name: 'Mean size live' });
  await heading.click();
  const sizes = await figures('td[data-column=mean_live]');
  assert.deepEqual(sizes.slice(0, 3), [300000, 200000, 100000]);
  await heading.click();
  assert.deepEqual(await figures('td[data-column=mean_live]'), sizes.toReversed());
});

test('a site opens on its callers and its source', async () => {
  await visit('page.html');
  await page.locator('[data-finding=peak] a').click();
  assert.deepEqual(await figures('.callers'), [entry('peak', 'shelve').peak]);
  assert.match(await text('.callers li'), /^main library\.c:\d+$/);
  assert.match(await text('mark'), /xmalloc\(BOOK_BYTES\); \/\* <\/script><!-- stays text/);
});

test('the timeline has round sizes on its axis', async () => {
  await visit('page.html');
  const labels = await page.locator('.plot text[text-anchor=end]').allTextContents();
  assert.ok(labels.length > 2);
  for (const label of labels.slice(1)) assert.match(label, /^((128|256|384|512|640|768|896) KiB|\d+(\.25|\.5|\.75)? MiB)$/);
});

test('a dragged stretch is what the graph shows', async () => {
  await visit('page.html');
  const box = await page.locator('.plot').boundingBox() ?? assert.fail();
  await page.mouse.move(box.x + 2, box.y + 80);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.7, box.y + 80);
  await page.mouse.up();
  const chosen = await fragment();
  const [from, to] = (/stretch=(\d+)-(\d+)/.exec(chosen) ?? assert.fail(chosen)).slice(1).map((tick) => report.timeline[tick]);
  await press('Change');
  assert.deepEqual(await currentFrame(), ['all', to.heap - from.heap, from.heap, to.heap]);
  const narrowed = JSON.parse(execFileSync(expected.heapledger, ['report', 'test.heap', '--format', 'json', '--by', 'function',
    '--from', `${from.elapsed_ns / 1e9}s`, '--to', `${to.elapsed_ns / 1e9}s`], { encoding: 'utf8' }));
  for (const [metric, label] of [['live', 'At its end'], ['allocated', 'Allocated'], ['allocations', 'Allocations']]) {
    await press(label);
    assert.deepEqual(await currentFrame(), ['all', narrowed.totals[metric]]);
  }
  await page.getByText('Show the whole run').click();
  await page.getByRole('button', { name: 'At peak' }).waitFor();
});

test('the leaks add up, and a global holds the rest', async () => {
  await visit('page.html');
  await press('Leaks and holders');
  assert.deepEqual(await figures('td[data-column=bytes]'), [report.totals.leaked]);
  assert.match(await text('.branch'), /shelf library\.c:\d+/);
  assert.equal((await figures('.branch'))[0], entry('live', 'shelve').live);
});

test('possibly held blocks are listed with their reasons', async () => {
  await visit('weak.html');
  await press('Leaks and holders');
  assert.deepEqual(await figures('td[data-column=bytes]'), [1200, 200, 100, 30]);
  assert.match(await text('td[data-column=through]'), /unaligned pointer/);
});

test('growth, resident memory and threads have their views', async () => {
  await visit('page.html');
  // Whether a short run counts as growth depends on when its ticks fell.
  const growers = [...report.growth, ...report.levelled];
  if (growers.length) await press('Growth');
  assert.deepEqual(await figures('td[data-column=gain]'), growers.map((/** @type {any} */ found) => found.gain));

  await press('Resident memory');
  const parts = await figures('td[data-column=highest]');
  assert.deepEqual(parts, Object.values(report.resident.peak.parts));
  assert.deepEqual(await figures('.resident-bar'), [report.resident.peak.total, report.resident.end.total]);

  await press('Processes and threads');
  assert.deepEqual(await figures('[aria-label=Processes] [data-column=allocated]'), [report.totals.allocated]);
  assert.deepEqual(await figures('[aria-label=Threads] [data-column=peak]'),
    expected.thread.peak.entries.map((/** @type {any} */ found) => found.peak));
  assert.match(await text('[aria-label=Threads]'), /<b>indexer<\/b>/);
});

test('waste has its metrics, and an opened site its histograms', async () => {
  await visit('page.html');
  for (const [metric, label] of [['pinned', 'Pinned'], ['untouched', 'Untouched'], ['short_lived', 'Short-lived']]) {
    await press(label);
    assert.deepEqual(await currentFrame(), ['all', report.totals[metric]]);
  }
  await press('Sites');
  await page.locator('button.site', { hasText: /^borrow/ }).click();
  const { histograms } = expected.line.allocations.entries[0];
  for (const [kind, { median, bars }] of Object.entries(histograms)) {
    assert.deepEqual(await figures(`[data-histogram=${kind}]`), [median]);
    assert.equal(await page.locator(`[data-histogram=${kind}] i`).count(), bars.length);
  }
  assert.deepEqual(await figures('[data-histogram=sizes]'), [64]);

  await press('Resident memory');
  const { releasable, pinned } = report.page_censuses.find((/** @type {any} */ found) => found.moment === 'end');
  assert.deepEqual(await figures('td[data-column=kept_end]'), [releasable, pinned]);
});

test('the marks and pools of the program are shown', async () => {
  await visit('annotated.html', '#view=marks');
  assert.equal(await text('td[data-column=mark]'), '<u>filled</u>');
  assert.deepEqual(await figures('td[data-column=live]'), [100000]);
  if (await page.locator('.plot').count()) assert.equal(await page.locator('.moment').count(), 2);
  await press('Pools');
  assert.equal(await text('td[data-column=pool]'), '<i>cards</i>');
  assert.deepEqual(await figures('td[data-column=live]'), [3000]);
  await visit('pooled.html');
  assert.deepEqual(await currentFrame(), ['all', 3000]);
});

test('a comparison shows each change', async () => {
  await visit('diff.html');
  for (const [metric, label] of Object.entries(LABELS)) {
    await press(label);
    const [was, is] = [expected.old.totals[metric], report.totals[metric]];
    assert.deepEqual(await currentFrame(), ['all', is - was, was, is]);
  }
  await press('Live at end');
  const [red, , blue] = await page.locator('canvas').evaluate((/** @type {HTMLCanvasElement} */ canvas, y) =>
    [...canvas.getContext('2d')?.getImageData(400, y, 1, 1).data ?? []], 2.5 * FRAME_HEIGHT);
  assert.ok(red > blue + 30, 'what grew is red');
  await press('Sites');
  assert.equal(await text('button.site .name'), 'shelve');
  assert.equal((await figures('td[data-column=live]'))[0], 90 * 100000);
});

test('a function named like markup stays text', async () => {
  await visit('markup.html', '#view=sites&search=onerror');
  assert.equal(await text('button.site .name'), expected.markup);
  assert.ok((await text('h1')).includes(expected.markup));
  await press('Flame graph');
  await press('Bottom-up');
  assert.equal(await page.locator('img').count(), 0);
});

test('a page says what it merged, or that there is nothing', async () => {
  await visit('merged.html');
  assert.match(await text('.notice'), /smallest of [\d,]+ stacks are shown without their callers/);
  await visit('empty.html');
  assert.match(await text('.panel'), /none/);
});

test('a comparison says what it leaves out', async () => {
  await visit('filtered.html');
  assert.match(await text('.notice'), /What counts in old\.heap: Only the stacks that match/);
});

test('a URL with nonsense in it still opens', async () => {
  await visit('page.html', '#view=x&metric=x&zoom=99999.x&stretch=5-99999&sort=x&site=-1&search=%');
  assert.deepEqual(await currentFrame(), ['all', report.totals.peak]);
});

test('no view is wider than a phone', async () => {
  await page.setViewportSize({ width: 360, height: 740 });
  await visit('page.html');
  for (const tab of await page.locator('nav button').allInnerTexts()) {
    await press(tab);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), tab);
  }
});

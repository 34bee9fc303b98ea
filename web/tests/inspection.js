// Reads the pages that tests/e2e/objects/test_inspect.py wrote into the current folder.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { figures, text, visit } from './tab.js';

test('no view of an inspection has a peak or a count of calls', async () => {
  for (const view of ['flame', 'sites', 'leaks', 'types', 'resident', 'processes']) {
    await visit('page.html', `#view=${view}`);
    assert.doesNotMatch(await text('body'), /peak|allocations|undefined|NaN/i);
  }
  await visit('page.html', '#view=leaks');
  assert.match(await text('table'), /^Type or size/);
  assert.deepEqual(await figures('[data-finding=leaks]'), [101 * 504]);
});

test('a comparison names the type that grew', async () => {
  await visit('diff.html');
  assert.equal(await text('[data-finding=live] .name'), 'Page');
  assert.doesNotMatch(await text('body'), /peak|allocations|undefined|NaN/i);
});

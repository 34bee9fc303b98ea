// Reads the pages that tests/e2e/objects/test_views.py wrote into the current folder.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { figures, page, text, visit } from './tab.js';

test('the view of types has each type with its figures', async () => {
  await visit('page.html', '#view=types');
  assert.deepEqual(await figures('tr:has(code[title="Quote"])'), [2600, 25, 520]);
  assert.ok((await page.locator('[data-column=type]').allInnerTexts()).includes('Box<img>'));
  assert.equal(await page.locator('img').count(), 0);
});

test('a lost cycle shows its loop', async () => {
  await visit('page.html', '#view=leaks');
  const loops = await page.locator('[data-column=through]', { hasText: 'A cycle' }).allInnerTexts();
  assert.equal(loops.length, 1);
  assert.match(loops[0], /^A cycle: Box<img>.* → Order.* → Box<img>$/s);
  assert.equal(await page.locator('img').count(), 0);
});

test('a comparison opens on the type that grew', async () => {
  await visit('diff.html');
  assert.equal(await text('[data-column=type]'), 'Order');
  assert.deepEqual(await figures('tr:has(code[title="Order"])'), [200000, 108000, 308000, 0]);
});

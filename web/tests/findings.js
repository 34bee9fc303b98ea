// Each page shows the findings of its JSON report, and no others.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { figures, page, visit } from './tab.js';

/** @type {[Record<string, import('#data.js').Finding[]>, Record<string, number>]} */
const [expected, peaks] = JSON.parse(readFileSync('findings.json', 'utf8'));

for (const [name, findings] of Object.entries(expected)) {
  test(name, async () => {
    await visit(`${name}.html`);
    const resident = page.getByRole('group').getByRole('button', { name: 'Resident memory', exact: true });
    if (await resident.count()) await resident.click();
    const shown = await page.locator('[data-kind]').evaluateAll((all) => all.map((found) => `${found.getAttribute('data-kind')}: ${found.textContent}`));
    // The card has the first that grows, and the view of growth the others.
    const wanted = findings.filter((found) => found.kind !== 'growth' || found === findings.find(({ kind }) => kind === 'growth'));
    assert.deepEqual(shown.sort(), wanted.map(({ kind, text }) => `${kind}: ${text}`).sort());
    for (const { kind, value } of wanted.filter((found) => found.site)) {
      assert.equal(await page.locator(`[data-finding=${kind}] .headline data`).first().getAttribute('value'), String(value));
    }
  });
}

test('a stretch has the peak that --from and --to give', async () => {
  for (const [stretch, peak] of Object.entries(peaks)) {
    await visit('family.html', `#stretch=${stretch}&metric=peak`);
    assert.equal((await figures('.status .figures'))[0], peak, stretch);
  }
});

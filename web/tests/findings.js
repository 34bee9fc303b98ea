// Each page shows the findings of its JSON report, and no others.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { launch, openTab } from './browser.js';

const browser = await launch();
const { page, faults, visit } = await openTab(browser);
after(() => browser.close());

/** @type {Record<string, import('#data.js').Finding[]>} */
const expected = JSON.parse(readFileSync('findings.json', 'utf8'));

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
    assert.deepEqual(faults, []);
  });
}

// For the benchmark: prints the milliseconds that a page takes to appear, and its slowest zoom.
import { pathToFileURL } from 'node:url';
import { launch, openTab } from './browser.js';

const browser = await launch();
const { page } = await openTab(browser);
await page.addInitScript(() => new MutationObserver((_, observer) => {
  if (!document.querySelector('canvas')) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => performance.mark('shown')));
}).observe(document, { childList: true, subtree: true }));
await page.goto(`${pathToFileURL(process.argv[2])}#metric=allocations`);
const shown = await page.waitForFunction(() => performance.getEntriesByName('shown')[0]?.startTime);

const zooms = await page.evaluate(async () => {
  const graph = /** @type {HTMLElement} */ (document.querySelector('.flame'));
  const times = [];
  for (const across of [0.1, 0.3, 0.5, 0.7, 0.9]) {
    for (const down of [100, 200, 300, 0]) {
      const { left, top, width } = graph.getBoundingClientRect();
      const start = performance.now();
      graph.dispatchEvent(down
        ? new MouseEvent('click', { clientX: left + across * width, clientY: top + down })
        : new KeyboardEvent('keydown', { key: 'Escape' }));
      await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
      times.push(performance.now() - start);
    }
  }
  return times;
});
console.log(await shown.jsonValue(), Math.max(...zooms));
await browser.close();

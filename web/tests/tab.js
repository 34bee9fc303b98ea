// The tab that a file of tests shares, and how they read and work it.
import assert from 'node:assert/strict';
import { after, afterEach } from 'node:test';
import { launch, openTab } from './browser.js';

export const FRAME_HEIGHT = 21;

const browser = await launch();
export const { page, faults, visit } = await openTab(browser);
page.setDefaultTimeout(20000);
after(() => browser.close());
afterEach(() => assert.deepEqual(faults.splice(0), []));

/** @param {string} name */
export const press = (name) => page.getByRole('group').getByRole('button', { name, exact: true }).click();
/** The exact figures within an element. @param {string} selector */
export const figures = (selector) => page.locator(`${selector} data`).evaluateAll((all) => all.map((data) => Number(data.getAttribute('value'))));
/** @param {string} selector */
export const text = (selector) => page.locator(selector).first().innerText();
/** @param {number} depth */
export const clickFrame = (depth) => page.locator('.flame').click({ position: { x: 20, y: (depth + 0.5) * FRAME_HEIGHT } });
/** page.url() is a copy, which may not have heard of the latest change yet. */
export const fragment = () => page.evaluate(() => location.hash);
export const currentFrame = async () => [await text('.status .name'), ...await figures('.status .figures')];

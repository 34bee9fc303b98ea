// Opens local pages in headless Chromium, and notes what they must never do.
import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const FLAGS = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
  '--disable-component-update', '--disable-sync'];

/** The browser is the one that CHROMIUM names, or else `chromium` on the PATH. */
export function launch() {
  const executablePath = process.env.CHROMIUM ||
    execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return chromium.launch({ executablePath, args: FLAGS });
}

/**
 * @param {import('playwright-core').Browser} browser
 * @param {import('playwright-core').BrowserContextOptions} options
 */
export async function openTab(browser, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  /** Errors, dialogs and requests for anything but the page itself. @type {string[]} */
  const faults = [];
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on('request', (request) => /^(file|data|blob):/.test(request.url()) || faults.push(request.url()));

  /** @param {string} path @param {string} fragment */
  async function visit(path, fragment = '') {
    await page.goto('about:blank');
    await page.goto(pathToFileURL(path) + fragment);
    await page.waitForSelector('.panel > *, body > .warning');
  }
  return { page, faults, visit };
}

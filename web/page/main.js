// Reads the data, builds the page, and redraws it when the reader's choices or the window change.
import { isDark } from '#colors.js';
import { loadData } from '#data.js';
import { diffPage } from '#diff_page.js';
import { html, keepingFocus } from '#dom.js';
import { Model } from '#model.js';
import { recordingPage } from '#recording_page.js';
import * as state from '#state.js';

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {string} subtitle
 * @property {import('#dom.js').Child[]} findings
 * @property {import('#dom.js').Child[]} sections
 * @property {() => void} draw
 */

/** @param {Page} page */
function show(page) {
  const systemDark = matchMedia('(prefers-color-scheme: dark)');
  const themeButton = html('button', { class: 'theme', click: () => state.set({ theme: isDark() ? 'light' : 'dark' }, 'replaceState') });
  document.title = `${page.title} · heapledger`;
  document.body.append(html('main', {},
    html('header', { class: 'top' }, html('span', { class: 'brand' }, 'heapledger'),
      html('div', {}, html('h1', { title: page.title }, page.title), html('p', { class: 'faint' }, page.subtitle)), themeButton),
    html('section', { class: 'findings', 'aria-label': 'Findings' }, ...page.findings), ...page.sections));

  const draw = () => {
    document.documentElement.dataset.theme = state.get('theme') || (systemDark.matches ? 'dark' : 'light');
    themeButton.textContent = isDark() ? 'Light' : 'Dark';
    keepingFocus(page.draw);
  };
  // A phone's address bar changes the height on every scroll.
  let width = innerWidth;
  addEventListener('resize', () => {
    if (width !== innerWidth) draw();
    width = innerWidth;
  });
  systemDark.addEventListener('change', draw);
  state.watch(draw);
}

try {
  const data = await loadData();
  if ('sides' in data) show(diffPage(data, new Model(data.stacks)));
  else show(recordingPage(data, new Model(data.stacks, data.sources)));
} catch (error) {
  document.body.prepend(html('p', { class: 'notice warning' }, `This report cannot be shown: the file is damaged, or the browser is too old (${error}).`));
  throw error;
}

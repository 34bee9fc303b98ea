// Reads the data, builds the page, and redraws it when the reader's choices or the window change.
import { isDark } from '#colors.js';
import { loadData } from '#data.js';
import { diffPage } from '#diff_page.js';
import { fill, html, keepingFocus } from '#dom.js';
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

/** @param {(pid: string) => Page} build Makes the page about one process, or about all. */
function show(build) {
  const systemDark = matchMedia('(prefers-color-scheme: dark)');
  const themeButton = html('button', {
    class: 'theme', 'data-key': 'theme', click: () => state.set({ theme: isDark() ? 'light' : 'dark' }, 'replaceState'),
  });
  const main = document.body.appendChild(html('main'));
  /** @param {string} pid */
  const layOut = (pid) => {
    const page = build(pid);
    document.title = `${page.title} · heapledger`;
    fill(main,
      html('header', { class: 'top' }, html('span', { class: 'brand' }, 'heapledger'),
        html('div', {}, html('h1', { title: page.title }, page.title), html('p', { class: 'faint' }, page.subtitle)), themeButton),
      html('section', { class: 'findings', 'aria-label': 'Findings' }, ...page.findings), ...page.sections);
    return { pid, page };
  };

  let shown = layOut(state.get('pid'));
  const draw = () => keepingFocus(() => {
    document.documentElement.dataset.theme = state.get('theme') || (systemDark.matches ? 'dark' : 'light');
    themeButton.textContent = isDark() ? 'Light' : 'Dark';
    if (shown.pid !== state.get('pid')) shown = layOut(state.get('pid'));
    shown.page.draw();
  });
  addEventListener('keydown', (event) => {
    const search = main.querySelector('[type=search]');
    if (event.key !== '/' || event.target === search || !(search instanceof HTMLElement)) return;
    event.preventDefault();
    search.focus();
  });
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
  const model = new Model(data.stacks, 'sides' in data ? undefined : data.sources);
  show((pid) => ('sides' in data ? diffPage(data, model) : recordingPage(data, model, pid)));
} catch (error) {
  document.body.prepend(html('p', { class: 'notice warning' },
    `This report cannot be shown: the file is cut short or damaged, or the browser is too old (${error}).`));
  throw error;
} finally {
  document.getElementById('loading')?.remove();
}

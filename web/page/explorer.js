// The tabs under the timeline, with the controls that the flame graph and the sites share.
import { choiceGroup, fill, html } from '#dom.js';
import { FlameView } from '#flame.js';
import { drawSites } from '#sites.js';
import * as state from '#state.js';

/** @typedef {{key: string, label: string, content?: () => import('#dom.js').Child[]}} View */

export class Explorer {
  tabs = html('nav', { 'aria-label': 'Views' });
  banner = html('div');
  controls = html('div', { class: 'controls' });
  panel = html('div', { class: 'panel' });
  search = html('input', {
    type: 'search', placeholder: 'Search  /', 'aria-label': 'Search functions, files and modules',
    autocapitalize: 'off', spellcheck: false, 'data-key': 'search',
    input: () => state.set({ search: this.search.value }, 'replaceState'),
  });
  toolbar = html('div', { class: 'toolbar' }, this.controls, this.search);
  element = html('section', { class: 'card explorer' }, this.tabs, this.banner, this.toolbar, this.panel);

  /**
   * @param {import('#model.js').Model} model @param {View[]} moreViews @param {{view: string, metric: string}} first
   * @param {import('#site_detail.js').HeldBy} [heldBy]
   */
  constructor(model, moreViews, first, heldBy) {
    this.model = model;
    this.heldBy = heldBy;
    this.first = first;
    this.flame = new FlameView(model);
    /** @type {View[]} */
    this.views = [{ key: 'flame', label: 'Flame graph' }, { key: 'sites', label: 'Sites' }, ...moreViews];
  }

  /** @param {import('#metrics.js').Metric[]} metrics @param {(follows: boolean) => import('#dom.js').Child} [banner] */
  draw(metrics, banner) {
    const view = this.views.find(({ key }) => key === (state.get('view') || this.first.view)) ?? this.views[0];
    fill(this.tabs, choiceGroup('View', this.views, view.key, (key) => state.set({ view: key })));
    fill(this.banner, banner?.(!view.content));
    this.toolbar.hidden = Boolean(view.content);
    if (view.content) return fill(this.panel, ...view.content());

    const metric = metrics.find(({ key }) => key === (state.get('metric') || this.first.metric)) ?? metrics[0];
    if (this.search.value !== state.get('search')) this.search.value = state.get('search');
    fill(this.controls, choiceGroup('Metric', metrics, metric.key, (key) => state.set({ metric: key, sort: '' })),
      ...(view.key === 'sites' ? [] : this.flame.controls()));
    if (view.key === 'sites') drawSites(this.panel, this.model, metrics, metric, this.heldBy);
    else this.flame.draw(this.panel, metric);
  }
}

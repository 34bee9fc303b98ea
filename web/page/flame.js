// The flame graph's view: its controls, the pointer and the keys.
import { caption, choiceGroup, fill, html, showTip } from '#dom.js';
import { FlameCanvas } from '#flame_canvas.js';
import { FlameTree } from '#flame_tree.js';
import { basename, sum } from '#model.js';
import { search } from '#search.js';
import * as state from '#state.js';
import { countOf, figure, share, signed } from '#units.js';

/** @typedef {import('#flame_tree.js').Frame} Frame @typedef {import('#metrics.js').Metric} Metric */

const LONGEST_TOWER = 10;
const MOST_LINES = 4;

export class FlameView {
  graph = new FlameCanvas();
  status = html('p', { class: 'status', 'aria-live': 'polite' });
  above = html('button', { class: 'faint', click: () => {
    this.graph.reveal(0, 0);
    this.graph.element.focus({ preventScroll: true });
  } });
  shape = '';

  /** @param {import('#model.js').Model} model */
  constructor(model) {
    this.model = model;
    const { element } = this.graph;
    element.dataset.key = 'flame';
    element.ariaLabel = 'Flame graph. Arrows move, Enter zooms in, Escape zooms out.';
    element.addEventListener('click', (event) => this.#zoom(this.graph.frameAt(event)));
    element.addEventListener('mousemove', (event) => this.#point(event));
    element.addEventListener('scroll', () => this.#paint());
    element.addEventListener('mouseleave', () => showTip(null));
    element.addEventListener('keydown', (event) => this.#press(event));
  }

  controls() {
    const directions = [{ key: '', label: 'Top-down' }, { key: 'up', label: 'Bottom-up' }];
    const unfolded = Boolean(state.get('wrappers'));
    return [
      choiceGroup('Direction', directions, state.get('direction'), (direction) => state.set({ direction, zoom: '' })),
      this.model.hasWrappers && html('label', {}, html('input', {
        type: 'checkbox', checked: unfolded ? undefined : '', 'data-key': 'wrappers',
        change: () => state.set({ wrappers: unfolded ? '' : 'shown', zoom: '' }),
      }), 'Fold wrappers'),
    ];
  }

  /** @param {HTMLElement} panel @param {Metric} metric */
  draw(panel, metric) {
    const { graph } = this;
    const options = { bottomUp: state.get('direction') === 'up', wrappers: Boolean(state.get('wrappers')) };
    const shape = JSON.stringify([metric.key, state.get('stretch'), options]);
    const tree = graph.tree && shape === this.shape ? graph.tree : new FlameTree(this.model, metric, options);
    this.shape = shape;
    if (!tree.root.weight) return fill(panel, html('p', { class: 'empty' }, `${metric.meaning}: none.`));

    const found = search(this.model, state.get('search'));
    const matched = found && sum(tree.root.rows.map((row) => found.rows[row] * metric.values[row]));
    const colors = metric.before
      ? 'Red grew and blue shrank; a width is the larger of before and after.'
      : 'A frame has the colour of its largest site.';
    fill(panel, this.status, graph.element, caption(`${metric.meaning}. ${colors} Click to zoom, or use the arrow keys, Enter and Escape.`));
    const focus = tree.find(state.get('zoom'));
    graph.matches = found;
    graph.layOut(tree, focus);
    // A tower of callers that all stacks share is scrolled out of the way.
    const fork = graph.firstFork();
    graph.reveal(Math.max(0, (fork - focus.depth > LONGEST_TOWER ? fork : focus.depth) - 3), graph.levels.length);
    this.focus = focus;
    this.matchText = matched === undefined ? undefined : html('span', { class: 'matches' },
      'Matching stacks: ', figure(matched, metric.format), ` (${share(matched, tree.root.value)})`);
    this.#moveTo(focus, false);
  }

  /** "index.c:88", or for a function with several lines, what each has. @param {Frame} frame @param {FlameTree} tree */
  #where(frame, tree) {
    const { model } = this;
    const lines = tree.lines(frame);
    if (lines.length < 2) return [model.where(frame.place)];
    const format = tree.metric.before ? signed(tree.metric.format) : tree.metric.format;
    const parts = lines.slice(0, MOST_LINES).map(([place, value], i) =>
      html('span', { class: 'line' }, `${i ? ', ' : ''}line ${model.places[place][2] || '?'}: `, figure(value, format)));
    return [`${basename(model.places[frame.place][1] ?? '')} (`, ...parts, lines.length > MOST_LINES && `, ${countOf(lines.length - MOST_LINES, 'more line')}`, ')'];
  }

  /** @param {Frame} frame @param {FlameTree} tree */
  #describe(frame, tree) {
    const { metric, root } = tree;
    const { format } = metric;
    const figures = metric.before
      ? [figure(frame.value - frame.before, signed(format)), ' (', figure(frame.before, format), ' → ', figure(frame.value, format), ')']
      : [figure(frame.value, format), ` (${share(frame.value, root.value)})`];
    return [html('b', { class: 'name' }, this.model.name(frame.place)), ' ',
      html('span', { class: 'faint' }, ...this.#where(frame, tree)), ' ', html('span', { class: 'figures' }, ...figures)];
  }

  /** @param {Frame} frame @param {boolean} outlined */
  #moveTo(frame, outlined) {
    if (!this.graph.tree) return;
    this.current = frame;
    this.graph.cursor = outlined ? frame : undefined;
    if (outlined) this.graph.reveal(frame.depth, frame.depth);
    this.#paint();
    fill(this.status, ...this.#describe(frame, this.graph.tree), this.matchText, this.above,
      Boolean(this.focus?.depth) && state.link({ zoom: '' }, 'flame', 'Reset zoom'));
  }

  #paint() {
    const levels = this.graph.levelsAbove();
    this.above.hidden = !levels;
    this.above.textContent = `↑ ${countOf(levels, 'more level')}`;
    this.graph.paint();
  }

  /** @param {Frame | null | undefined} frame */
  #zoom(frame) {
    showTip(null);
    if (frame && frame !== this.focus) state.set({ zoom: this.graph.tree?.address(frame) });
  }

  /** @param {MouseEvent} event */
  #point(event) {
    const frame = this.graph.frameAt(event);
    if (frame && this.graph.tree) showTip(event, ...this.#describe(frame, this.graph.tree));
    else showTip(null);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { current, graph: { levels } } = this;
    if (!current || event.altKey) return;
    const level = levels[current.depth].map((box) => box.frame);
    const moves = {
      ArrowUp: current.parent,
      ArrowDown: levels[current.depth + 1]?.find((box) => box.frame.parent === current)?.frame,
      ArrowLeft: level[level.indexOf(current) - 1],
      ArrowRight: level[level.indexOf(current) + 1],
    };
    if (event.key in moves) this.#moveTo(moves[/** @type {keyof moves} */ (event.key)] ?? current, true);
    else if (event.key === 'Enter') this.#zoom(current);
    else if (event.key === 'Escape') this.#zoom(this.graph.tree?.root);
    else return;
    event.preventDefault();
  }
}

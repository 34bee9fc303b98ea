// Lays out and paints a flame graph. The canvas is only as tall as its window, however deep the stacks.
import { siteTint, tint } from '#colors.js';
import { html } from '#dom.js';
import { signed } from '#units.js';

/** @typedef {import('#flame_tree.js').Frame} Frame */
/** @typedef {{frame: Frame, x: number, width: number}} Box */

const ROW = 21;
const NARROWEST = 1.5;
const NAMESPACE = /^\w+(<[^<>]*>)?::/;
const FORK_SHARE = 0.8;
const [RED, BLUE, VIOLET] = [25, 256, 325];

export class FlameCanvas {
  canvas = html('canvas');
  sheet = html('div', {}, this.canvas);
  element = html('div', { class: 'flame', tabindex: 0, role: 'application' }, this.sheet);
  /** By depth. @type {Box[][]} */
  levels = [];
  /** @type {Frame | undefined} */
  cursor;
  /** During a search. @type {import('#search.js').Matches | undefined} */
  matches;
  /** @type {import('#flame_tree.js').FlameTree | undefined} */
  tree;
  focusDepth = 0;

  /** Gives `focus` the whole width. @param {import('#flame_tree.js').FlameTree} tree @param {Frame} focus */
  layOut(tree, focus) {
    const width = this.element.clientWidth;
    this.tree = tree;
    this.focusDepth = focus.depth;
    this.levels = [];
    for (let frame = focus.parent; frame; frame = frame.parent) this.levels[frame.depth] = [{ frame, x: 0, width }];
    for (let level = [{ frame: focus, x: 0, width }]; level.length;) {
      this.levels.push(level);
      level = level.flatMap(({ frame, x }) => tree.children(frame).flatMap((child) => {
        const box = { frame: child, x, width: (width * child.weight) / focus.weight };
        x += box.width;
        return box.width >= NARROWEST ? [box] : [];
      }));
    }
    this.sheet.style.height = `${this.levels.length * ROW}px`;
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    const { left, top } = this.sheet.getBoundingClientRect();
    const x = event.clientX - left;
    return this.levels[Math.floor((event.clientY - top) / ROW)]?.find((box) => x >= box.x && x < box.x + box.width)?.frame;
  }

  /** The depth at which the graph has first lost a good part of its width. */
  firstFork() {
    const [{ width }] = this.levels[0];
    const depth = this.levels.findIndex((level) => level.every((box) => box.width < FORK_SHARE * width));
    return depth < 0 ? this.levels.length : depth;
  }

  levelsAbove() {
    return Math.round(this.element.scrollTop / ROW);
  }

  /** Scrolls as little as shows these depths; the first wins. @param {number} first @param {number} last */
  reveal(first, last) {
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(first * ROW, Math.max(scrollTop, (last + 1) * ROW - clientHeight));
  }

  paint() {
    const { canvas, tree } = this;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.element;
    const pen = canvas.getContext('2d');
    if (!pen || !tree) return;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    canvas.style.height = `${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    pen.font = `12px ${style.fontFamily}`;
    pen.strokeStyle = style.color;
    const first = Math.floor(scrollTop / ROW);
    for (const box of this.levels.slice(first, first + height / ROW + 2).flat()) {
      const y = box.frame.depth * ROW - Math.round(scrollTop);
      pen.globalAlpha = box.frame.depth < this.focusDepth ? 0.55 : 1;
      pen.fillStyle = this.#color(tree, box.frame);
      pen.fillRect(box.x, y, box.width - Math.min(1, box.width / 3), ROW - 1);
      pen.fillStyle = style.color;
      if (box.width > 30) writeLabel(pen, tree, box, y + 14);
      if (box.frame === this.cursor) pen.strokeRect(box.x + 0.5, y + 0.5, box.width - 2, ROW - 2);
    }
  }

  /** @param {import('#flame_tree.js').FlameTree} tree @param {Frame} frame */
  #color(tree, frame) {
    const { model, metric } = tree;
    const { matches } = this;
    if (matches) return matches.places[frame.place] && frame.rows.some((row) => matches.rows[row]) ? tint(VIOLET, 1, 4) : tint(BLUE, 0, 0);
    if (metric.before) {
      const change = (frame.value - frame.before) / frame.weight;
      return tint(change > 0 ? RED : BLUE, change ? 0.25 + 0.95 * Math.sqrt(Math.abs(change)) : 0);
    }
    if (!frame.depth) return tint(BLUE, 0);
    return siteTint(model, tree.largestSite(frame), model.functions[frame.place] % 5);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {import('#flame_tree.js').FlameTree} tree @param {Box} box @param {number} y */
function writeLabel(pen, { model, metric }, { frame, x, width }, y) {
  const room = width - 11;
  let name = model.name(frame.place);
  // Neighbours tend to share their namespaces, so those go first.
  while (NAMESPACE.test(name) && (name.length > room / 3 || pen.measureText(name).width > room)) {
    name = name.replace(NAMESPACE, '');
  }
  name = name.slice(0, Math.ceil(room / 3));
  const needed = pen.measureText(name).width;
  if (needed > room) {
    name = name.slice(0, Math.floor((name.length * room) / needed));
    while (name && pen.measureText(`${name}…`).width > room) name = name.slice(0, -1);
    name += '…';
  }
  pen.fillText(name, x + 5, y);
  const value = metric.before ? signed(metric.format)(frame.value - frame.before) : metric.format(frame.value);
  if (needed + 9 + pen.measureText(value).width > room) return;
  pen.globalAlpha *= 0.66;
  pen.fillText(value, x + 14 + needed, y);
}

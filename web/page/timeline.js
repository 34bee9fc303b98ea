// Memory over time, stacked by the largest sites. Dragging over it picks a stretch.
import { FEATURED_SITES, isDark, paletteColor } from '#colors.js';
import { fill, html, showTip, svg, swatch } from '#dom.js';
import { sum } from '#model.js';
import { siteLink } from '#site_link.js';
import * as state from '#state.js';
import { chosenStretch, hasSamples, ticksAreInScope } from '#stretch.js';
import { duration, size } from '#units.js';

/** @typedef {import('#data.js').Recording} Recording @typedef {import('#model.js').Model} Model */

const HEIGHT = 196;
const MOST_MARKS = 100;
const MARGIN = { left: 60, right: 12, top: 20, bottom: 24 };

/** The sites that were largest at some moment. @param {Recording} data @param {Model} model */
export function featuredSites(data, model) {
  const highs = model.bySite(model.figures.peak ?? model.figures.live);
  for (const samples of data.samples) {
    const sums = new Map();
    for (const [row, live] of samples) sums.set(model.sites[row], live + (sums.get(model.sites[row]) ?? 0));
    for (const [site, live] of sums) highs[site] = Math.max(highs[site], live);
  }
  return [...highs.keys()].filter((site) => highs[site] > 0)
    .sort((a, b) => highs[b] - highs[a]).slice(0, FEATURED_SITES);
}

/** A power of two, whose multiples are round in every unit. @param {number} least */
const sizeStep = (least) => 2 ** Math.max(0, Math.ceil(Math.log2(least)));

/** @param {number} least Nanoseconds. */
function timeStep(least) {
  const unit = [60e9, 3600e9, 86400e9].findLast((candidate) => candidate <= least) ?? 1;
  const decade = unit * 10 ** Math.max(0, Math.floor(Math.log10(least / unit)));
  return decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
}

/** Round values in a range. @param {number} bottom @param {number} top @param {number} most @param {(least: number) => number} roundStep */
function gridValues(bottom, top, most, roundStep) {
  const step = roundStep((top - bottom) / most);
  const first = Math.ceil(bottom / step);
  return Array.from({ length: Math.floor(top / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** @param {string} text */
const trimZeros = (text) => text.replace(/\.0+ /, ' ').replace(/(\.\d)0 /, '$1 ').replace(/ 0 \w+$/, '');

/** @param {{kind: string, label: string}} line @param {string[]} hidden Kinds of lines. */
function lineSwitch({ kind, label }, hidden) {
  const shown = !hidden.includes(kind);
  const hide = (shown ? [...hidden, kind] : hidden.filter((other) => other !== kind)).join('.');
  return html('button', { 'aria-pressed': shown, 'data-key': `line:${kind}`, title: 'Show or hide', click: () => state.set({ hide }) },
    html('i', { class: `stroke ${kind}` }), label);
}

export class Timeline {
  /** @param {Recording} data @param {Model} model */
  constructor(data, model) {
    this.data = data;
    this.model = model;
    this.ticks = data.report.timeline;
    this.bands = this.#findBands();
    this.lines = this.#findLines();
    this.startNs = data.report.window?.from_ns ?? 0;
    this.endNs = Math.max(this.startNs + 1, ...this.ticks.map((tick) => tick.elapsed_ns));
    this.top = 1;
    /** All that the picture depends on. */
    this.drawn = '';
    this.width = 0;
    /** Where a drag began. @type {number | undefined} */
    this.anchor = undefined;
    this.shade = svg('rect', { class: 'stretch', y: MARGIN.top, height: HEIGHT - MARGIN.top - MARGIN.bottom });
    this.plot = html('div', {
      class: 'plot', tabindex: 0, 'data-key': 'timeline', role: 'application',
      'aria-label': 'Memory over time. Arrows move the end of the stretch, or with Shift its start. Escape clears it.',
      pointerdown: (event) => this.#startDrag(event),
      pointermove: (event) => this.#point(event),
      pointerup: (event) => this.#endDrag(event),
      pointercancel: () => this.#endDrag(),
      pointerleave: () => showTip(null),
      keydown: (event) => this.#press(event),
    });
    this.legend = html('ul', { class: 'legend' });
    this.element = html('section', { class: 'card timeline' },
      html('header', {}, html('h2', {}, 'Memory over time'),
        hasSamples(data) && html('span', { class: 'faint' }, 'Drag to pick a stretch')),
      html('div', { class: 'chart' }, this.plot, this.legend));
  }

  #findBands() {
    const { data, model } = this;
    const bands = model.featured.map((site, color) => ({
      site, color, label: model.name(site),
      values: data.samples.map((samples) => sum(samples.map(([row, live]) => (model.sites[row] === site ? live : 0)))),
    })).filter((band) => sum(band.values) > 0);
    const values = this.ticks.map((tick, i) => Math.max(0,
      (ticksAreInScope(data) ? tick.heap : sum(data.samples[i].map(([, live]) => live))) -
      sum(bands.map((band) => band.values[i]))));
    const rest = { site: 0, color: -1, label: bands.length ? 'Other, or not sampled' : 'Heap', values };
    return sum(values) > 0 ? [...bands, rest] : bands;
  }

  #findLines() {
    const { ticks, data } = this;
    // A tick's totals are of all processes together.
    if (data.run.some_processes) return [];
    // Address space that is only reserved would flatten all else.
    const kinds = data.findings.map(({ kind }) => kind);
    const mappedMatters = kinds.includes('mappings') && !kinds.includes('address_space');
    return [
      { kind: 'resident', label: 'Resident', shown: ticks.some((tick) => tick.resident), values: ticks.map((tick) => tick.resident) },
      { kind: 'mapped', label: 'Mapped by the program', shown: mappedMatters || data.report.space === 'mapped',
        values: ticks.map((tick) => tick.mapped) },
      { kind: 'high', values: ticks.map((tick) => Math.max(tick.heap, tick.heap_high)),
        label: ticksAreInScope(data) ? 'Highest between ticks' : 'Whole heap',
        shown: !ticksAreInScope(data) || ticks.some((tick) => tick.heap_high > tick.heap) },
    ].filter((line) => line.shown);
  }

  /** @param {number} ns */
  #x(ns) {
    return MARGIN.left + (this.width - MARGIN.left - MARGIN.right) * Math.min(1, (ns - this.startNs) / (this.endNs - this.startNs));
  }

  /** @param {number} bytes */
  #y(bytes) {
    return HEIGHT - MARGIN.bottom - (HEIGHT - MARGIN.top - MARGIN.bottom) * (bytes / this.top);
  }

  /** @param {number[]} values */
  #points(values) {
    return values.map((value, i) => `${this.#x(this.ticks[i].elapsed_ns).toFixed(1)},${this.#y(value).toFixed(1)}`);
  }

  #grid() {
    const sizes = gridValues(0, this.top, 6, sizeStep).flatMap((bytes) => [
      svg('line', { class: 'grid', x1: MARGIN.left, x2: this.#x(this.endNs), y1: this.#y(bytes), y2: this.#y(bytes) }),
      svg('text', { x: MARGIN.left - 8, y: this.#y(bytes) + 4, 'text-anchor': 'end' }, bytes ? trimZeros(size(bytes)) : '0')]);
    const times = gridValues(this.startNs, this.endNs, Math.max(2, this.width / 90), timeStep).map((ns) =>
      svg('text', { x: Math.min(this.#x(ns), this.width - 22), y: HEIGHT - 6, 'text-anchor': 'middle' },
        ns ? trimZeros(duration(ns)) : '0'));
    return [...sizes, ...times];
  }

  #areas() {
    let below = this.ticks.map(() => 0);
    return this.bands.map((band) => {
      const above = below.map((value, i) => value + band.values[i]);
      const points = [...this.#points(above), ...this.#points(below).reverse()].join(' ');
      below = above;
      return svg('polygon', { points, fill: paletteColor(band.color) });
    });
  }

  /** The peak and the program's own marks. A label that would cover another is left to the table of marks. */
  #moments() {
    const { report } = this.data;
    const peakNs = report.processes.find((process) => process.id === report.peak_process)?.peak_ns;
    const peaks = peakNs && ticksAreInScope(this.data) ? [{ name: 'peak', elapsed_ns: peakNs }] : [];
    const moments = [...peaks, ...report.marks.slice(0, MOST_MARKS)]
      .filter(({ elapsed_ns }) => elapsed_ns >= this.startNs && elapsed_ns <= (report.window?.to_ns ?? Infinity));
    /** @type {[number, number][]} */
    const taken = [];
    return moments.map(({ name, elapsed_ns }) => {
      const x = this.#x(elapsed_ns);
      const label = name.length > 24 ? `${name.slice(0, 23)}…` : name;
      const half = 3.3 * label.length + 4;
      const middle = Math.max(half, Math.min(x, this.width - half));
      const free = taken.every(([left, right]) => middle + half < left || middle - half > right);
      if (free) taken.push([middle - half, middle + half]);
      return svg('g', { class: 'moment' }, svg('line', { x1: x, x2: x, y1: MARGIN.top - 4, y2: this.#y(0) }),
        free && svg('text', { x: middle, y: MARGIN.top - 8, 'text-anchor': 'middle' }, label));
    });
  }

  /** The element must be in the document. */
  draw() {
    this.width = this.plot.clientWidth;
    const wanted = [this.width, isDark(), state.get('stretch'), state.get('hide')].join();
    if (wanted === this.drawn) return;
    this.drawn = wanted;
    const hidden = state.get('hide').split('.').filter(Boolean);
    const lines = this.lines.filter(({ kind }) => !hidden.includes(kind));
    this.top = 1.04 * Math.max(1, ...lines.flatMap((line) => line.values),
      ...this.ticks.map((_, i) => sum(this.bands.map((band) => band.values[i]))));
    fill(this.plot, svg('svg', { width: this.width, height: HEIGHT, 'aria-hidden': true },
      ...this.#grid(), ...this.#areas(),
      ...lines.map((line) => svg('polyline', { class: line.kind, points: this.#points(line.values).join(' ') })),
      ...this.#moments(), this.shade));
    const stretch = chosenStretch(this.data);
    this.#shadeTicks(stretch?.first ?? 0, stretch?.last ?? 0);
    fill(this.legend,
      ...this.lines.map((line) => html('li', {}, lineSwitch(line, hidden))),
      ...this.bands.toReversed().map((band) => html('li', {}, swatch(paletteColor(band.color)),
        band.site ? siteLink(this.model, band.site) : band.label)));
  }

  /** @param {number} from @param {number} to */
  #shadeTicks(from, to) {
    const [a, b] = [from, to].map((tick) => this.#x(this.ticks[tick].elapsed_ns));
    this.shade.setAttribute('x', String(Math.min(a, b)));
    this.shade.setAttribute('width', String(Math.abs(a - b)));
  }

  /** @param {MouseEvent} event */
  #tickAt(event) {
    const x = event.clientX - this.plot.getBoundingClientRect().left;
    const distances = this.ticks.map((tick) => Math.abs(this.#x(tick.elapsed_ns) - x));
    return distances.indexOf(Math.min(...distances));
  }

  /** @param {PointerEvent} event */
  #startDrag(event) {
    if (event.button !== 0 || !hasSamples(this.data)) return;
    this.anchor = this.#tickAt(event);
    this.plot.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  #point(event) {
    const tick = this.#tickAt(event);
    if (this.anchor !== undefined) this.#shadeTicks(this.anchor, tick);
    const row = (/** @type {Node} */ key, /** @type {{label: string, values: number[]}} */ series) =>
      series.values[tick] > 0 && html('div', { class: 'pair' }, key, html('span', {}, series.label), size(series.values[tick]));
    showTip(event, html('b', {}, `${size(sum(this.bands.map(({ values }) => values[tick])))} at ${duration(this.ticks[tick].elapsed_ns)}`),
      ...this.lines.map((line) => row(html('i', { class: `stroke ${line.kind}` }), line)),
      ...this.bands.toReversed().map((band) => row(swatch(paletteColor(band.color)), band)));
  }

  /** @param {PointerEvent} [event] None if the drag was cancelled. */
  #endDrag(event) {
    const { anchor } = this;
    this.anchor = undefined;
    this.drawn = '';
    if (anchor === undefined || !event) return this.draw();
    const [first, last] = [anchor, this.#tickAt(event)].sort((a, b) => a - b);
    if (first < last) state.set({ stretch: `${first}-${last}` });
    else this.draw();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === 'Escape') state.set({ stretch: '' });
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const stretch = chosenStretch(this.data) ?? { first: 0, last: this.ticks.length - 1 };
    stretch[event.shiftKey ? 'first' : 'last'] += step;
    if (stretch.first >= 0 && stretch.first < stretch.last && stretch.last < this.ticks.length) {
      state.set({ stretch: `${stretch.first}-${stretch.last}` }, 'replaceState');
    }
  }
}

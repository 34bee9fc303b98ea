// The frames of a flame graph. A frame finds its children when first asked, so the work follows what is visible.

/**
 * @typedef {object} Frame
 * @property {number} place Of its heaviest row.
 * @property {number} depth The root's is 0.
 * @property {?Frame} parent
 * @property {number[]} rows Those that pass through it. The heaviest is first.
 * @property {number} weight What its width stands for: in a comparison, the larger side of each row.
 * @property {number} value
 * @property {number} before
 * @property {Frame[]} [children]
 * @property {number} [largestSite]
 * @property {[place: number, value: number][]} [lines]
 */

export class FlameTree {
  /**
   * @param {import('#model.js').Model} model @param {import('#metrics.js').Metric} metric
   * @param {{bottomUp: boolean, wrappers: boolean}} shape
   */
  constructor(model, metric, { bottomUp, wrappers }) {
    this.model = model;
    this.metric = metric;
    this.bottomUp = bottomUp;
    this.ends = wrappers ? model.leaves : model.headings;
    const { values, before } = metric;
    this.weights = Float64Array.from(values, (value, row) => Math.max(value, before?.[row] ?? 0));
    const rows = [...this.weights.keys()].filter((row) => this.weights[row] > 0)
      .sort((a, b) => this.weights[b] - this.weights[a]);
    /** Each row's places in the order of the graph, once needed. @type {Int32Array[]} */
    this.paths = new Array(model.rowCount);
    // Scratch space by place, all zeros between calls. Maps would take most of the time.
    this.groupOf = new Int32Array(model.places.length);
    this.siteWeights = new Float64Array(model.places.length);
    this.root = this.#frame(null, 0, rows);
  }

  /** @param {number} row */
  #path(row) {
    const { callers, depths, nodePlaces } = this.model;
    const length = depths[this.ends[row]];
    const path = new Int32Array(length);
    for (let i = 0, node = this.ends[row]; node; i++, node = callers[node]) {
      path[this.bottomUp ? i : length - 1 - i] = nodePlaces[node];
    }
    return (this.paths[row] = path);
  }

  /** @param {?Frame} parent @param {number} place @param {number[]} rows @returns {Frame} */
  #frame(parent, place, rows) {
    const frame = { place, parent, rows, depth: parent ? parent.depth + 1 : 0, weight: 0, value: 0, before: 0 };
    const { values, before } = this.metric;
    for (const row of rows) {
      frame.weight += this.weights[row];
      frame.value += values[row];
      if (before) frame.before += before[row];
    }
    return frame;
  }

  /** One for each function, widest first. @param {Frame} frame */
  children(frame) {
    if (frame.children) return frame.children;
    const { paths, groupOf, model: { functions } } = this;
    const { depth } = frame;
    /** @type {number[][]} */
    const groups = [];
    for (const row of frame.rows) {
      const path = paths[row] ?? this.#path(row);
      if (depth >= path.length) continue;
      const key = functions[path[depth]];
      if (groupOf[key]) groups[groupOf[key] - 1].push(row);
      else groupOf[key] = groups.push([row]);
    }
    for (const [row] of groups) groupOf[functions[paths[row][depth]]] = 0;
    frame.children = groups.map((rows) => this.#frame(frame, paths[rows[0]][depth], rows))
      .sort((a, b) => b.weight - a.weight);
    return frame.children;
  }

  /** A frame is a whole function. These are its places with their values, largest first. @param {Frame} frame */
  lines(frame) {
    if (frame.lines) return frame.lines;
    /** @type {Map<number, number>} */
    const sums = new Map();
    for (const row of frame.depth ? frame.rows : []) {
      const place = this.paths[row][frame.depth - 1];
      sums.set(place, (sums.get(place) ?? 0) + this.metric.values[row] - (this.metric.before?.[row] ?? 0));
    }
    return (frame.lines = [...sums].sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])));
  }

  /** @param {Frame} frame */
  largestSite(frame) {
    if (frame.largestSite) return frame.largestSite;
    const { siteWeights, weights, model: { sites } } = this;
    let largest = 0;
    for (const row of frame.rows) {
      siteWeights[sites[row]] += weights[row];
      if (siteWeights[sites[row]] > siteWeights[largest]) largest = sites[row];
    }
    for (const row of frame.rows) siteWeights[sites[row]] = 0;
    return (frame.largestSite = largest);
  }

  /** A short name for the URL. It means the same calls under every metric. @param {Frame} frame */
  address(frame) {
    return frame.depth ? `${frame.rows[0]}.${frame.depth}` : '';
  }

  /** The frame at an address, or the nearest of its ancestors that this graph has. @param {string} address */
  find(address) {
    const [row, depth] = address.split('.').map(Number);
    const { functions } = this.model;
    let frame = this.root;
    if (!(row in this.ends) || !(depth > 0)) return frame;
    for (const place of this.#path(row).subarray(0, depth)) {
      const child = this.children(frame).find((other) => functions[other.place] === functions[place]);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}

// The stacks, indexed for the views. A site is the place that heads a row: its last before the wrappers.

/** @param {string} path */
export function basename(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

export class Model {
  /** @param {import('#data.js').Stacks} stacks @param {?Record<number, import('#data.js').Source>} [sources] */
  constructor(stacks, sources) {
    this.sources = sources;
    /** @type {import('#data.js').Recording['histograms']} */
    this.histograms = null;
    /** @type {import('#data.js').Scan['site_types']} */
    this.siteTypes = {};
    /** Its sites are types and sizes, and no code. */
    this.inspected = false;
    this.figures = stacks.figures;
    this.places = [...stacks.places];
    this.callers = stacks.node_callers.map((distance, node) => node - distance);
    this.nodePlaces = stacks.node_places;
    this.leaves = stacks.row_nodes;
    this.searched = stacks.row_frames;
    this.hasWrappers = stacks.row_wrappers.some(Boolean);
    this.headings = this.leaves.map((node, row) => {
      for (let i = 0; i < stacks.row_wrappers[row]; i++) node = this.callers[node];
      return node;
    });
    /** Holds what a tick's samples leave out. */
    this.unsampledRow = this.#addRow('[stacks not sampled]');
    this.rowCount = this.leaves.length;
    this.sites = this.headings.map((node) => this.nodePlaces[node]);

    this.depths = new Int32Array(this.callers.length);
    for (let node = 1; node < this.callers.length; node++) {
      this.depths[node] = this.depths[this.callers[node]] + 1;
    }
    /** For each place, the first place in the same function. Static functions of one name differ in their file. */
    this.functions = this.#findFunctions();
    /** The sites that have a colour of the palette, in its order. @type {number[]} */
    this.featured = [];
  }

  /** @param {string} name */
  #addRow(name) {
    this.nodePlaces.push(this.places.push([name, null, 0, null]) - 1);
    const node = this.callers.push(0) - 1;
    this.headings.push(node);
    this.searched.push(node);
    for (const column of Object.values(this.figures)) column.push(0);
    return this.leaves.push(node) - 1;
  }

  #findFunctions() {
    const firsts = new Map();
    return Int32Array.from(this.places, ([name, file, , module], place) => {
      const key = `${name}\0${file}\0${module}`;
      if (place && !firsts.has(key)) firsts.set(key, place);
      return place && firsts.get(key);
    });
  }

  /** @param {number} place */
  name(place) {
    return this.places[place][0];
  }

  /** "index.c:88", or failing that the module. @param {number} place */
  where(place) {
    const [name, file, line, module] = this.places[place];
    if (file) return basename(file) + (line ? `:${line}` : '');
    return module && !name.startsWith(`${basename(module)}+`) ? basename(module) : '';
  }

  /** The outermost wrapper, or else the allocating call. @param {number} row */
  via(row) {
    let node = this.leaves[row];
    if (node === this.headings[row]) return '';
    while (this.callers[node] !== this.headings[row]) node = this.callers[node];
    return this.name(this.nodePlaces[node]);
  }

  /** That of its live blocks, or nothing. @param {number} site */
  type(site) {
    const share = this.siteTypes[site];
    return share ? `${share.whole ? '' : 'mostly '}${share.type}` : '';
  }

  /** Adds up a figure of the rows by site. @param {ArrayLike<number>} values */
  bySite(values) {
    const sums = new Float64Array(this.places.length);
    for (let row = 0; row < this.rowCount; row++) sums[this.sites[row]] += values[row];
    return sums;
  }

  /** The site with the most, or undefined if none has any. @param {ArrayLike<number>} values */
  largestSite(values) {
    const sums = this.bySite(values);
    const site = sums.reduce((best, value, place) => (value > sums[best] ? place : best), 0);
    return site ? { site, value: sums[site] } : undefined;
  }
}

/** @param {ArrayLike<number>} values */
export function sum(values) {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

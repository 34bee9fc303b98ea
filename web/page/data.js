// The data that src/report/html/html.c puts into the document, and how to read it.

/**
 * @typedef {Record<string, number>} Account Figures by their names in the JSON report.
 *
 * @typedef {object} Process
 * @property {number} id
 * @property {?number} parent
 * @property {number} pid
 * @property {'started' | 'forked' | 'exec'} origin
 * @property {string} name
 * @property {?string} command
 * @property {string} ending
 * @property {?number} exit_status
 * @property {?number} signal
 * @property {number} start_ns
 * @property {?number} end_ns
 * @property {?number} peak_ns
 * @property {{free: number, held_ns: ?number}} [inspection]
 * @property {number} threads
 * @property {Account} totals
 * @property {Account} mapped
 *
 * @typedef {object} Tick
 * @property {number} elapsed_ns
 * @property {number} heap
 * @property {number} heap_high
 * @property {number} mapped
 * @property {number} resident
 * @property {number} allocations
 *
 * @typedef {{elapsed_ns: number, total: number, has_unrecorded_blocks: boolean, parts: Record<string, number>}} Measurement
 * @typedef {{process: number, high_water: number, peak: Measurement, end: Measurement, remedy: ?string}} Resident
 *
 * @typedef {{process: number, moment: 'peak' | 'end', elapsed_ns: number, releasable: number, pinned: number, untouched: number}} PageCensus
 * @typedef {{blocks: number, median: number, bars: {least: number, most: number, blocks: number}[]}} Histogram
 *
 * @typedef {object} Report The JSON report without its stacks, as docs/reports.md describes it.
 * @property {?string} command
 * @property {number} start_unix_ms
 * @property {number} duration_ns
 * @property {boolean} complete
 * @property {{process: ?number, partial: boolean, text: string}[]} notes
 * @property {Account} totals
 * @property {Account} mapped
 * @property {?number} peak_process
 * @property {number} peak_margin
 * @property {number} timeline_peak
 * @property {'heap' | 'mapped' | 'pooled'} space
 * @property {Process[]} processes
 * @property {{path: string, symbols: string}[]} modules
 * @property {Tick[]} timeline
 * @property {?{from_ns: number, to_ns: number}} window
 * @property {?Resident} resident
 * @property {PageCensus[]} page_censuses
 * @property {{name: string, process: number, elapsed_ns: number, live: number}[]} marks
 * @property {Account} pooled
 * @property {(Account & {name: string})[]} pools
 * @property {{lines: number}} [log]
 * @property {?{interval: number, confidence_percent: number, error: Account}} sampling
 *
 * @typedef {object} Stacks A tree of nodes with node 0 at its root, and rows that end at them.
 * @property {{whole: number, merged: number, without_site: number}} counts
 * @property {[name: string, file: ?string, line: number, module: ?string, ...aliases: string[]][]} places
 * @property {number[]} node_callers How far before each node its caller is.
 * @property {number[]} node_places
 * @property {number[]} row_nodes
 * @property {number[]} row_frames The node whose path has all of a row's functions, shown or not. For the search.
 * @property {number[]} row_wrappers How many of a row's last nodes are wrappers.
 * @property {Record<string, number[]>} figures By name, then by row.
 *
 * @typedef {{first: number, lines: string[], newer: boolean}} Source
 *
 * @typedef {object} Table
 * @property {number} map_column Unless zero, the rows are also a map of tiles, sized by this column.
 * @property {string} title
 * @property {?string} caption
 * @property {{title: string, unit: 'text' | 'bytes' | 'count'}[]} columns
 * @property {(string | number)[][]} rows
 *
 * @typedef {object} Run
 * @property {string} ending
 * @property {boolean} running
 * @property {string[]} filters
 * @property {boolean} some_processes
 * @property {string} metric The one to show first.
 * @property {string} view Likewise.
 * @property {Record<string, string>} moments When pinned and untouched bytes were measured, in words.
 *
 * @typedef {{bytes: number, blocks: number}} Amount
 *
 * @typedef {object} Holder As struct holder in src/profile/profile.h.
 * @property {number} id
 * @property {number} parent
 * @property {number} process
 * @property {'blocks' | 'global' | 'stack' | 'thread_local' | 'mapping' | 'unbooked'
 *   | 'runtime' | 'kernel' | 'annotation'} kind
 * @property {boolean} shared
 * @property {?number} row
 * @property {number} site
 * @property {?string} name
 * @property {?string} file
 * @property {number} line
 * @property {?string} type
 * @property {?string} member
 * @property {Amount} own
 * @property {Amount} retained
 *
 * @typedef {{type: ?string, label: string, live: number, live_blocks: number, leaked: number, site: number}} TypeTotal
 * @typedef {{site: number, type: ?string, member: ?string}} LoopStep
 * @typedef {{site: number, doubtful: boolean, steps: LoopStep[]}} Cycle
 *
 * @typedef {object} Scan As struct leak_totals in src/profile/leaks.h, with its lists.
 * @property {Amount} direct
 * @property {Amount} indirect
 * @property {Amount} suppressed
 * @property {Amount} possibly_held
 * @property {Amount} reachable
 * @property {{site: number, through: number, amount: Amount}[]} leaks
 * @property {{site: number, reason: 'indirect' | 'unaligned' | 'tagged' | 'unseen', amount: Amount}[]} possible_holds
 * @property {Holder[]} holders
 * @property {Cycle[]} cycles
 * @property {?TypeTotal[]} types
 * @property {Record<number, {type: string, whole: boolean}>} site_types By place: the type of most of its live bytes.
 *
 * @typedef {object} Progress What a site had done by some moments.
 * @property {?number} row None for all sites together.
 * @property {[elapsed_ns: number, allocated: number, allocations: number, temporary: number][]} points
 *
 * @typedef {{site: number, space: string, gain: number, bytes_per_second: ?number, since_ns: ?number, until_ns: ?number,
 *   outcome: ?string, whose: ?string}} Grower A log without times has no rate.
 *
 * @typedef {object} Finding As in the JSON report, but its site is a place.
 * @property {string} kind
 * @property {boolean} warning
 * @property {string} text
 * @property {?string} remedy
 * @property {number} value
 * @property {?number} site
 * @property {?number} site_value
 *
 * @typedef {object} Recording
 * @property {Finding[]} findings
 * @property {Report} report
 * @property {Run} run
 * @property {Stacks} stacks
 * @property {Sample[][]} samples By tick.
 * @property {[bytes: number, process: number][]} unsampled By tick. The process is zero if several ran.
 * @property {number[]} sample_ceilings By tick: the most that a stack without a sample can have had.
 * @property {?Record<number, Source>} sources By place.
 * @property {?Record<number, Record<string, Histogram>>} histograms By place, then by their names in the JSON report.
 * @property {Grower[]} growers
 * @property {Grower[]} levelled
 * @property {?Scan} scan
 * @property {Progress[]} progress
 * @property {Record<string, string>} resident_titles By the name of the part.
 * @property {Table[]} tables
 * @property {{depth: number, largest: number, members: number[]}[]} process_tree Depth first, with the ids of processes.
 * @property {Thread[]} threads
 * @property {Narrowing[]} narrowings
 *
 * @typedef {[row: number, live: number, stack: number, process: number, liveAtEnd: number]} Sample A row may have several stacks.
 *
 * @typedef {{process: number, name: ?string, main: boolean, account: Account}} Thread
 *
 * @typedef {Partial<Recording> & {pid: number, rows: number[][]}} Narrowing What differs for one pid. Each of its
 *   rows is an index and then the figures.
 *
 * @typedef {{name: string, command: ?string, gaps: string[], sampled: boolean, scope: string, types: ?TypeTotal[]}} Side
 *
 * @typedef {object} Comparison From src/report/diff/html.c. Each figure has a twin named `old_…`.
 * @property {Side[]} sides
 * @property {string} metric The one to show first.
 * @property {string} view Likewise.
 * @property {Stacks} stacks
 */

/** @returns {Promise<Recording | Comparison>} */
export async function loadData() {
  const text = atob(document.getElementById('data')?.textContent ?? '');
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Response(stream).json();
}

'use strict';
const { findPrefix } = require('./prefix.js');

/** @type {import('./index.d.ts')} */
const addon = require(`${findPrefix()}/lib/mtrace.node`);

// Named one by one, so that `import { mtrace }` finds them.
exports.mtrace = addon.mtrace;
exports.muntrace = addon.muntrace;
exports.gc = addon.gc;

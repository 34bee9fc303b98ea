// For `npm pack`: puts the built files into the package, so that installing compiles nothing.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { BUNDLED, findPrefix } = require('./prefix.js');

fs.rmSync(BUNDLED, { recursive: true, force: true });
if (process.argv[2] === 'add') {
  const prefix = findPrefix();
  for (const name of ['bin/heapledger', 'lib/libheapledger.so', 'lib/mtrace.node']) {
    fs.cpSync(path.join(prefix, name), path.join(BUNDLED, name));
  }
}

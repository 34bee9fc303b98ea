// Finds the folder whose bin/ and lib/ hold the native files.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const BUNDLED = path.join(__dirname, 'native');

function findPrefix() {
  // In a tarball, in the source tree, and in PREFIX/lib/node_modules.
  const prefix = [BUNDLED, path.join(__dirname, '../../build'), path.join(__dirname, '../../..')]
    .find((folder) => fs.existsSync(path.join(folder, 'lib/mtrace.node')));
  if (!prefix) throw new Error('mtrace.node is missing: run `make` in heapledger\'s folder first');
  return prefix;
}

module.exports = { BUNDLED, findPrefix };

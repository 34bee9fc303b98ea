"""The mark of tests that need Node.js: Playwright and the mtrace package ask for release 18."""
import shutil
import subprocess
import unittest

VERSION = shutil.which("node") and int(
    subprocess.check_output(["node", "--print", "parseInt(process.versions.node)"]))
needs_node = unittest.skipUnless(VERSION and VERSION >= 18, "needs Node.js 18")

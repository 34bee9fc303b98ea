"""The mark of tests that drive Chromium."""
import subprocess
import unittest

NODE = int(subprocess.check_output(["node", "--print", "parseInt(process.versions.node)"]))
needs_playwright = unittest.skipIf(NODE < 18, "Playwright needs Node.js 18")

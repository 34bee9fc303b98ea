"""A report says how a worker ended, although only its parent can wait for it."""
import platform
import re
import sys
import unittest

from support import live
from support.harness import HEAPLEDGER

KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))

# Each line of input is a step: kill the worker, wait for it, exit.
MASTER = """
import os, signal, sys
worker = os.fork()
if not worker:
    kept = bytearray(8 << 20)
    signal.pause()
print(worker, flush=True)
input()
os.kill(worker, signal.SIGKILL)
input()
os.wait()
sys.stdin.read()
"""


class Workers(live.TestCase):
    def setUp(self):
        super().setUp()
        self.master = self.start(HEAPLEDGER, "run", "-o", "x.heap", sys.executable, "-Sc", MASTER)
        self.pid = int(self.master.stdout.readline())
        # Only the supervisor knows the time of a peak.
        self.wait_until(lambda: self.worker().get("peak_ns"))

    def worker(self):
        processes = self.recording("x.heap").json()["processes"]
        return next((process for process in processes if process["pid"] == self.pid), {})

    def assert_killed(self):
        self.assertRegex(self.finish(self.master), f"pid {self.pid}.*was killed by SIGKILL")
        self.assertEqual((self.worker()["ending"], self.worker()["signal"]), ("killed", 9))

    def test_a_worker_that_is_not_yet_waited_for(self):
        self.master.stdin.write("\n")
        self.wait_until(lambda: self.worker()["ending"] == "killed")
        self.master.stdin.write("\n")
        self.assert_killed()

    @unittest.skipIf(KERNEL < (6, 15), "older kernels forget the status")
    def test_a_worker_that_is_waited_for_at_once(self):
        self.master.stdin.write("\n\n")
        self.assert_killed()


class Titles(live.TestCase):
    def test_a_worker_goes_by_its_title_without_its_secrets(self):
        command = [str(self.compile("live/titled.c")), "x" * 40]
        master = self.start(HEAPLEDGER, "run", "-o", "x.heap", *command)
        status = self.scratch / "x.heap.d/status"
        self.wait_until(lambda: status.exists() and b"db: sorter" in status.read_bytes())
        self.assertNotIn(b"hunter2", status.read_bytes())
        self.assertIn("db: sorter", self.finish(master))
        processes = self.recording("x.heap").json()["processes"]
        self.assertCountEqual([each["title"] for each in processes],
                              [None, None, "db: sorter --password=***"])
        self.assertEqual({each["command"] for each in processes}, {" ".join(command)})

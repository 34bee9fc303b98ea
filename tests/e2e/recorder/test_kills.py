"""SIGKILL at any moment leaves a recording within the bounds that the program itself logged.

HEAPLEDGER_KILL_ROUNDS raises the number of rounds.
"""
import collections
import os
import random
import signal
import struct
import subprocess
import time

from support.harness import HEAPLEDGER, Recording
from support.recorder_harness import TestCase

ROUNDS = int(os.environ.get("HEAPLEDGER_KILL_ROUNDS", 40))
HEADER, WORKER = struct.Struct("2Q"), struct.Struct("9Q")
Counts = collections.namedtuple("Counts", "blocks allocated freed highest")
# What libc allocates for threads may decide when the heap as a whole is at its peak.
LIBC_BYTES = 4096


def read_workers(log):
    """Returns each process's workers, as the counts of calls that were begun and done."""
    data = log.read_bytes()
    workers = collections.defaultdict(list)
    for index in range(HEADER.unpack_from(data)[1]):
        pid, *counts = WORKER.unpack_from(data, HEADER.size + index * WORKER.size)
        workers[pid].append((Counts(*counts[:4]), Counts(*counts[4:])))
    return workers


class Kills(TestCase):
    def await_group(self, log, run):
        while run.poll() is None:
            with log.open("rb") as file:
                group = int.from_bytes(file.read(8), "little")
            if group:
                return group
            time.sleep(0.0005)
        self.fail(f"the program did not start: {run.stdout.read()}")

    def record_until_killed(self, output, log, chance):
        log.write_bytes(b"")
        program = self.build("until_killed.c")
        command = [HEAPLEDGER, "run", "-q", "--wait", "-o", output, program, log]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True,
                              env={**os.environ, "DEBUGINFOD_URLS": ""}) as run:
            group = self.await_group(log, run)
            fate = chance.choice(["spared", "spared", "killed first", "killed while sealing"])
            time.sleep(chance.uniform(0, 0.25) ** 2)
            if fate == "killed first":
                run.kill()
            os.killpg(group, signal.SIGKILL)
            if fate == "killed while sealing":
                time.sleep(chance.uniform(0, 0.05))
                run.kill()
            # The pipe closes when the last process has gone.
            self.assertEqual(run.communicate(timeout=60)[0], "")
        if fate == "spared":
            self.assertEqual(run.returncode, 128 + signal.SIGKILL)
            self.assertTrue(output.exists())
        return Recording(self, output if output.exists() else f"{output}.d")

    def assert_between(self, low, value, high, name):
        self.assertTrue(low <= value <= high, f"{name}: {value} is not in {low}..{high}")

    def check_process(self, process, workers):
        totals = process["totals"]
        begun, done = (Counts(*map(sum, zip(*side))) for side in zip(*workers))
        self.assert_between(done.blocks, totals["allocations"], begun.blocks, "allocations")
        self.assert_between(done.allocated, totals["allocated"], begun.allocated, "allocated")
        self.assert_between(done.allocated - begun.freed, totals["live"],
                            begun.allocated - done.freed, "live")
        surely_reached = max(counts.highest for _, counts in workers)
        self.assert_between(surely_reached - process["peak_margin"] - LIBC_BYTES, totals["peak"],
                            begun.highest, "peak")

    def check_round(self, number):
        output, log = self.scratch / f"{number}.heap", self.scratch / "log"
        recording = self.record_until_killed(output, log, random.Random(number))
        report = recording.json("--filter", "churn")
        self.assert_complete(report)
        processes = {process["pid"]: process for process in report["processes"]}
        for pid, workers in read_workers(log).items():
            if pid in processes:
                self.check_process(processes[pid], workers)
                self.allocations += processes[pid]["totals"]["allocations"]
            else:
                self.assertEqual([done.blocks for _, done in workers], [0] * len(workers))
        for process in recording.json()["processes"]:
            self.assertGreaterEqual(process["totals"]["peak"], process["totals"]["live"])

    def test_figures_stay_within_the_programs_own_bounds(self):
        self.allocations = 0
        for number in range(ROUNDS):
            with self.subTest(round=number):
                self.check_round(number)
        self.assertGreater(self.allocations, 0, "every round was killed before it had begun")

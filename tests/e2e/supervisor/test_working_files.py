"""A recording's files stay out of the program's way, and survive what it does to them."""
import os
import re
import shutil
import unittest
from pathlib import Path

from support.harness import Recording, TestCase

MIB = 1 << 20
STACKS = 120_000  # Enough to outgrow the ledger's first length.


def spooled(path):
    return Path(f"/var/tmp/heapledger-{os.geteuid()}{path}")


class DefaultName(TestCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(shutil.rmtree, spooled(self.scratch), ignore_errors=True)

    def test_the_working_folder_is_untouched_until_the_end(self):
        self.assertEqual(self.heapledger("ls", "-A", env={"HOME": "/nowhere"}).stdout, "")
        self.assertRegex(" ".join(os.listdir(self.scratch)), r"^ls\.\d+\.heap$")
        self.assertFalse(spooled(self.scratch).exists())

    def test_what_a_killed_run_left_is_found_by_its_usual_names(self):
        program = self.compile("storage/sprawl.c")
        self.heapledger(program, 7, "kill-parent", 5, status=-9)
        told = self.heapledger("true").stderr
        folder = Path(re.search(r"read or remove (\S+)", told)[1])
        self.assertEqual(folder.stat().st_mode & 0o777, 0o700)
        self.assertIn(str(folder), self.heapledger("report", status=2).stderr)
        for name in folder, folder.name, folder.stem:
            self.assertEqual(Recording(self, name).under("descend", "allocations"), 12)

    def test_snapshots_lie_beside_the_file(self):
        self.heapledger("--every", "100ms", "sh", "-c", "until ls *.snap-*; do sleep 0.05; done")
        self.assertTrue(list(self.scratch.glob("sh.*.snap-0001.heap")))


class Growth(TestCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("storage/sprawl.c")
        self.folder = Recording(self, self.scratch / "test.heap.d")

    def assert_whole(self, recording, count):
        report = recording.json("--top", "1")
        self.assertTrue(report["complete"], report["notes"])
        self.assertEqual(report["totals"]["allocations"], count)

    def assert_grown_in_proportion(self):
        ledger = (self.folder.path / "ledger").stat()
        self.assertGreater(ledger.st_blocks * 512, 16 * MIB)
        self.assertLess(ledger.st_size, ledger.st_blocks * 512 * 1.5 + 16 * MIB)

    def test_a_new_ledger_looks_small(self):
        size = self.record("stat", "-Lc%s", "test.heap.d/ledger").result.stdout
        self.assertLessEqual(int(size), 16 * MIB)

    def test_it_grows_for_a_process_that_may_not_write(self):
        self.assert_whole(self.record(self.program, "no-files", STACKS), STACKS)

    def test_it_grows_after_heapledger_was_killed(self):
        self.record(self.program, "kill-parent", STACKS, status=-9)
        self.assert_whole(self.folder, STACKS)
        self.assert_grown_in_proportion()

    def test_processes_grow_it_side_by_side(self):
        self.record(self.program, "kill-parent", "fork", "fork", STACKS // 2, status=-9)
        self.assert_whole(self.folder, 2 * STACKS)
        self.assert_grown_in_proportion()

    def test_with_no_way_to_grow_the_program_runs_on_and_the_report_says_why(self):
        result = self.record(self.program, "kill-parent", "no-files", STACKS, status=-9).result
        self.assertEqual(result.stdout, "done\n")
        report = self.folder.json("--top", "1")
        self.assertFalse(report["complete"])
        self.assertIn("could not grow", str(report["notes"]))

    @unittest.skipUnless(os.geteuid() == 0, "only root can change its user")
    def test_it_grows_for_a_daemon_that_drops_its_rights(self):
        self.assert_whole(self.record(self.program, "confine", STACKS), STACKS)


class Deletion(TestCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("run/holder.c")
        self.addCleanup(shutil.rmtree, spooled(self.scratch), ignore_errors=True)

    def test_nothing_is_lost_and_the_folder_stays_gone(self):
        for deletion in "rm -r out", "rm out/test.heap.d/*", "mv out gone":
            with self.subTest(deletion):
                (self.scratch / "out").mkdir(exist_ok=True)
                script = (f"{self.program}; {deletion}; {self.program}; env -i {self.program};"
                          "test ! -e out/test.heap.d/ledger")
                self.heapledger("-o", "out/test.heap", "--leaks", "sh", "-c", script)
                recording = Recording(self, "out/test.heap")
                self.assertEqual(recording.under("main;hold"), 3000)
                report = recording.json()
                self.assertTrue(report["complete"], report["notes"])
                self.assertNotIn("scan", str(report["notes"]))
                self.assertFalse(spooled(self.scratch).exists())

    def test_a_kill_afterwards_leaves_a_checkpoint_that_gives_the_cause(self):
        script = (f"{self.program}; rm -r test.heap.d; until test -e "
                  f"{spooled(self.scratch)}/test.heap.d/checkpoint; do sleep 0.02; done; "
                  "kill -9 $PPID")
        recording = self.record("sh", "-c", script, status=-9)
        self.assertEqual(recording.under("main;hold"), 1000)
        self.assertIn("deleted", str(recording.json()["notes"]))

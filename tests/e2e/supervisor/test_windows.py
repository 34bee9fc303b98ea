"""Snapshots and windows of a program that goes on running."""
import os

from support import live
from support.harness import HEAPLEDGER


class WindowTest(live.TestCase):
    def run_obedient(self, *flags):
        return self.start_obedient(HEAPLEDGER, "run", "-o", "app.heap", *flags, "--")

    def test_only_the_window_counts_and_later_frees_still_do(self):
        run, pid = self.run_obedient("--paused")
        self.tell(run, "apples 1")
        self.heapledger("start", pid)
        self.tell(run, "apples 20", "pears 300")
        self.heapledger("stop", pid)
        self.tell(run, "apples 4000")
        self.assertEqual(self.recording("app.heap").json()["totals"]["live"], 320)
        self.tell(run, "free")
        self.assertIn("paused are not counted", self.finish(run))
        report = self.recording("app.heap").json()
        self.assertEqual((report["totals"]["allocated"], report["totals"]["live"]), (320, 0))
        self.assertTrue(report["processes"][0]["paused"])

    def test_a_window_stays_open_across_exec(self):
        run, _ = self.run_obedient("--paused")
        self.heapledger("start", run.pid)
        self.tell(run, "exec", "pears 300")
        self.finish(run)
        self.assertEqual(self.recording("app.heap").under("keep_pears"), 300)

    def test_a_run_that_is_still_starting_is_waited_for(self):
        run = self.start("sh", "-c", 'sleep 0.05; exec "$@"', "sh", HEAPLEDGER, "run", "--paused",
                         "-o", "app.heap", self.compile("live/obedient.c", "-ldl"))
        self.assertEqual(self.heapledger("start", run.pid).stderr, "")
        run.stdout.readline()
        self.tell(run, "pears 300")
        self.finish(run)
        self.assertEqual(self.recording("app.heap").under("keep_pears"), 300)

    def test_no_command_writes_over_a_ledger_that_is_in_use(self):
        run, pid = self.run_obedient()
        self.heapledger("snapshot", pid, "-o", "now.heap")
        self.assertIn("ledger", self.refusal("report", "now.heap", "-o", "app.heap.d/ledger"))
        self.tell(run, "apples 20")
        self.finish(run)

    def test_snapshots_hold_their_moments(self):
        for flags in ((), ("--ledger-dir", self.scratch)):
            run, pid = self.run_obedient(*flags)
            self.tell(run, "apples 1000")
            self.heapledger("snapshot", pid, "-o", "before.heap")
            self.tell(run, "apples 234")
            self.heapledger("snapshot", run.pid, "-o", "after.heap")
            self.finish(run)
            self.assertEqual(self.recording("before.heap").under("keep_apples"), 1000)
            self.assertEqual(self.recording("after.heap").under("keep_apples"), 1234)
            self.assertTrue(self.recording("after.heap").json()["timeline"])

    def test_unnamed_snapshots_do_not_replace_each_other(self):
        _, pid = self.run_obedient()
        for _ in range(3):
            self.heapledger("snapshot", pid)
        self.assertEqual(len(list(self.scratch.glob(f"obedient.{pid}.*.heap"))), 3)

    def test_a_timer_keeps_its_newest_snapshots_and_nobody_elses(self):
        (self.scratch / "app.snap-0007.heap").write_text("an earlier run's")
        run, _ = self.run_obedient("--every", "20ms", "--keep", "2")
        self.tell(run, "apples 1000")

        def numbers():
            return sorted(int(path.stem.split("-")[1])
                          for path in self.scratch.glob("app.snap-*.heap"))
        later = numbers()[-1] + 4
        self.wait_until(lambda: numbers()[-1] >= later)
        self.finish(run)
        last = numbers()[-1]
        self.assertEqual(numbers(), [7, last - 1, last])
        self.assertEqual(self.recording(f"app.snap-{last:04}.heap").under("keep_apples"), 1000)

    def test_mistakes_are_named(self):
        self.assertIn("not being recorded", self.refusal("snapshot", os.getpid()))
        self.assertIn("no such process", self.refusal("stop", 2**31 - 1))
        self.assertIn("not a process id", self.refusal("start", "redis"))
        self.assertIn("needs a process id", self.refusal("start"))
        for flags, cause in (("--keep 2", "needs --every"), ("--every 0", "less than"),
                             ("--sample 0", "1 byte to 1G"), ("--sample much", "--sample"),
                             ("--every 1s -o /dev/null", "needs a file")):
            self.assertIn(cause, self.refusal("run", *flags.split(), "true", status=125))
        _, pid = self.run_obedient()
        self.assertIn("part of the recording",
                      self.refusal("snapshot", pid, "-o", "app.heap.d/ledger"))

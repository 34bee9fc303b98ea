"""Pinned and untouched bytes, held to what the kernel says that a fix returns."""
import os
import signal

from support import live
from support.harness import HEAPLEDGER, Recording

MIB = 1 << 20
UNUSED = 38 * MIB


class Pages(live.TestCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("waste/scattered.c", "-ldl")

    def assert_predicts(self, size, one_in, remedy, library=None, **env):
        if library:
            env["LD_PRELOAD"] = self.library(library)
        mended = self.execute(self.program, size, one_in, "mend", env=env)
        trimmed, freed = map(int, mended.stdout.split())
        recording = self.record(self.program, size, one_in, "exit", env=env)
        report = recording.json("--metric", "pinned", "--moment", "end", "--by", "function")
        top, *others = report["entries"]
        self.assertEqual(top["function"], "make_kept")
        self.assertAlmostEqual(top["value"], freed, delta=freed / 5)
        self.assertLess(sum(entry["value"] for entry in others), MIB / 2)
        census, = report["page_censuses"]
        self.assertAlmostEqual(census["releasable"], trimmed, delta=max(trimmed / 5, 3 * MIB))
        self.assertAlmostEqual(census["untouched"], UNUSED, delta=2 * MIB)
        self.assertIn(remedy, report["resident"]["remedy"])
        return recording

    def test_glibc_is_told_to_trim_only_where_that_returns_most(self):
        self.assert_predicts(300, 60, "malloc_trim")
        recording = self.assert_predicts(300, 10, "cannot give back")
        text = recording.report("--rss")
        self.assertNotIn("trim", text)
        self.assertRegex(text, r"pinned by live blocks .* 3\d\.\d MiB\n")
        self.assertRegex(text, r"MiB .* make_kept .* blocks of 300 B.*\n.*\n +Allocate these")
        self.assertRegex(recording.result.stderr, r"pinned by live blocks, \d+% from make_kept")
        self.assertRegex(recording.result.stderr, r"never touched, \d+% from reserve_buffer")

    def test_jemalloc_keeps_whole_slabs(self):
        self.assert_predicts(300, 200, "dirty_decay_ms", "libjemalloc.so.2",
                             MALLOC_CONF="dirty_decay_ms:-1")

    def test_tcmalloc_keeps_whole_spans(self):
        self.assert_predicts(300, 20, "cannot give back", "libtcmalloc_minimal.so.4")

    def test_mimalloc_keeps_whole_pages(self):
        self.assert_predicts(300, 300, "cannot give back", "libmimalloc.so.2",
                             MIMALLOC_DECOMMIT_DELAY="0", MIMALLOC_PURGE_DELAY="0")

    def test_inherited_blocks_are_not_taken_for_free_memory(self):
        censuses = self.record(self.program, 300, 10, "fork").json()["page_censuses"]
        parent, child = (census for census in censuses if census["moment"] == "end")
        for figure in "pinned", "releasable":
            self.assertAlmostEqual(child[figure], parent[figure], delta=MIB)
        self.assertAlmostEqual(child["untouched"], 80 * MIB, delta=2 * MIB)

    def test_a_sample_tells_what_is_untouched_but_not_what_is_pinned(self):
        recording = self.record(self.program, 300, 10, "exit", flags=["--sample", "512K"])
        report = recording.json()
        self.assertAlmostEqual(report["totals"]["untouched"], UNUSED, delta=2 * MIB)
        self.assertNotIn("pinned", report["totals"])
        self.assertIsNone(report["resident"]["remedy"])
        self.assertIn("pin is not known", recording.report("--rss"))
        self.heapledger("check", recording.path, "--max-pinned", "1G", status=2)

    def test_a_running_process_is_measured_now_and_that_outlives_its_supervisor(self):
        path = self.scratch / "live.heap"
        run = self.start(HEAPLEDGER, "-q", "-o", path, self.program, 300, 10, "wait",
                         start_new_session=True)
        run.stdout.readline()
        self.assertLess(Recording(self, run.pid).under("main", "pinned", "--moment", "end"), MIB)
        self.tell(run, "")
        pinned = Recording(self, run.pid).under("make_kept", "pinned")
        self.assertGreater(pinned, 30 * MIB)
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        self.assertEqual(Recording(self, path).under("make_kept", "pinned"), pinned)

"""Past its limits a recording keeps less detail, says so, and loses no figure."""
import os
import platform
import signal
import unittest

from report import test_page
from support import harness, live, python_harness, recorder_harness

MARKER = "[deeper frames cut]"
SIZE = 24
SOURCES = f"-I{harness.ROOT / 'src'}"


class TestCase(recorder_harness.TestCase):
    def endless(self):
        return self.build("endless.c", SOURCES)

    def assert_noted(self, report, words):
        self.assertRegex(" ".join(note["text"] for note in report["notes"]), words)


class StacksTest(TestCase):
    def test_new_stacks_keep_ever_fewer_frames_and_known_ones_stay_whole(self):
        recording = self.trace_and_check(self.endless(), "steps")
        self.assertEqual(recording.sum("main;*;known", "allocations"), 7)
        by_depth = {}
        for names, entry in recording.stacks:
            if names[0] == MARKER:
                self.assertLessEqual(set(names[1:]), {"allocate_along"})
                by_depth[len(names) - 1] = by_depth.get(len(names) - 1, 0) + entry["live"]
        self.assertEqual(by_depth, {16: 200 * SIZE, 8: 200 * SIZE, 4: 200 * SIZE, 1: 200 * SIZE,
                                    0: 400 * SIZE})
        self.assertEqual(recording.whole["totals"]["peak"], 7 * 1000 + 1200 * SIZE)

    def test_the_stacks_themselves_fill_the_load(self):
        recording = self.trace(self.endless(), "nearly_full", "paths", env={"COUNT": "5000"})
        whole, cut = recording.sum("main", "allocations"), recording.sum(MARKER, "allocations")
        self.assertEqual(whole + cut, 5000)
        self.assertGreater(min(whole, cut), 100)

    def test_every_output_says_so_and_gates_still_judge(self):
        recording = self.trace(self.endless(), "fill", "paths")
        self.assert_noted(recording.whole, "innermost frames")
        self.assertIn("innermost frames", " ".join(recording.report().split()))
        page = test_page.data_of(recording.report("--format", "html", "-o", "/dev/stdout"))
        self.assertIn("innermost frames", str(page["findings"]))
        self.assertIn("More may match: 200 allocations", recording.report("--filter", "paths"))
        self.assertNotIn("More may match", recording.report("--filter", "allocate_along"))
        self.assertIn("are cut", " ".join(
            self.heapledger("diff", recording.path, recording.path).stdout.split()))
        self.heapledger("check", recording.path, "--max-allocations", "200")
        self.heapledger("check", recording.path, "--max-allocations", "199", status=1)

    def test_a_suppression_hides_only_what_it_is_known_to_match(self):
        recording = self.record(self.endless(), "fill", "paths", flags=["--leaks"], status=None)
        for pattern, status in (("allocate_along", 0), ("paths", 1), ("frames", 1)):
            (self.scratch / "known").write_text(f"leak:{pattern}\n")
            self.heapledger("check", recording.path, "--max-leaked", "0", "--suppressions", "known",
                            status=status)
        self.assertIn("cut stacks", self.heapledger(
            "check", recording.path, "--baseline", recording.path, "--max-growth", "5%",
            status=2).stderr)

    def test_threads_without_room_for_accounts_free_at_the_right_sites(self):
        recording = self.trace(self.endless(), "handed_over", env={"COUNT": "4000"})
        left = [entry["live"] for names, entry in recording.stacks if "allocate_along" in names]
        self.assertEqual(left, [SIZE] * 4000)

    @unittest.skipUnless(platform.machine() == "x86_64", "the program writes x86 code")
    def test_generated_code_adds_no_frames_to_a_full_load(self):
        recording = self.trace(self.endless(), "fill", "step", "generated")
        self.assertEqual([entry["allocations"] for _, entry in recording.stacks], [200])
        self.assertEqual(recording.stacks[0][0][-1], MARKER)


class PythonTest(python_harness.TestCase):
    def test_python_stacks_are_cut_too(self):
        library = self.compile("recorder/endless.c", SOURCES, "-shared", "-fPIC")
        script = self.script(f"""
            import ctypes
            add_load = ctypes.CDLL("{library}").add_load
            def descend(depth, size):
                return descend(depth - 1, size) if depth else bytes(size)
            held = [descend(30, 1 << 20)]
            for step in range(5):
                add_load(step > 0, step == 0)
                held.append(descend(40 + step, 2 << 20 << step))
            """)
        recording = self.record(python_harness.PYTHON, "-S", script)
        self.assert_complete(recording.json())
        depths = {size >> 20: (sum(name.startswith("descend") for name in stack), MARKER in stack)
                  for stack, size in recording.folded("peak", "--full") if size >> 20}
        self.assertEqual(depths, {1: (31, False), 2: (16, True), 4: (8, True), 8: (4, True),
                                  16: (1, True), 32: (0, True)})
        self.check_stacks(script)


class ProcessesTest(TestCase, live.TestCase):
    COUNT = 1300

    def assert_all_children(self, recording):
        report, jobs = recording.whole, self.COUNT // 10
        self.assert_complete(report)
        self.assert_noted(report, "summed up")
        self.assertLess(len(report["processes"]), 500)
        self.assertEqual(sum(process["summed"] or 1 for process in report["processes"]),
                         1 + self.COUNT + jobs)
        self.assertEqual({name: report["totals"][name] for name in ("allocations", "peak")},
                         {"allocations": self.COUNT + jobs + 1, "peak": self.COUNT})
        self.assert_sums(recording, {"children;work": self.COUNT * (self.COUNT + 1) // 2,
                                     "job;work": 7 * jobs, "lose;work": 777})
        self.assertIn(f"{self.COUNT + 1:,} processes", recording.report())
        named = recording.json("--process", "job")["totals"]
        self.assertEqual((named["allocations"], named["peak"]), (jobs, 7))

    def count_holes(self, path):
        """Among as many stretches of 8 KiB as the children have claimed."""
        with open(path, "rb") as file:
            return sum(os.lseek(file.fileno(), start, os.SEEK_DATA) != start
                       for start in range(0, self.COUNT * 8192, 8192))

    def test_finished_ones_leave_the_ledger_and_a_kill_loses_none(self):
        run = self.start(harness.HEAPLEDGER, "-q", "-o", "app.heap", self.endless(), "late",
                         "children", "stay", env={"COUNT": str(self.COUNT)})
        self.assertEqual(run.stdout.readline(), "ready\n")
        folder = self.scratch / "app.heap.d"
        self.wait_until(lambda: self.count_holes(folder / "ledger") > 700)
        self.assert_all_children(recorder_harness.Recording(self, folder))
        run.send_signal(signal.SIGKILL)
        run.wait()
        self.assert_all_children(recorder_harness.Recording(self, folder))
        os.unlink(folder / "status")
        self.assert_partial(recorder_harness.Recording(self, folder).whole, "are missing")

    def test_heavy_ones_are_summed_up_with_their_stacks_and_leaks(self):
        recording = self.record(self.endless(), "nearly_full", "heavy_children", flags=["--leaks"],
                                status=None)
        self.assert_complete(recording.whole)
        self.assertTrue(any(process["summed"] for process in recording.whole["processes"]))
        self.assertEqual(recording.sum("lose;work", "leaked"), 8 * 777)
        self.heapledger("check", recording.path, "--max-leaked", str(8 * 777 - 1), status=1)
        (self.scratch / "known").write_text("leak:lose\n")
        self.heapledger("check", recording.path, "--max-leaked", "0", "--suppressions", "known")

"""Growth, stretches of time and resident memory, on programs that do known things."""
import os
import signal
import subprocess
import sys
import time

from support import live
from support.harness import HEAPLEDGER, ROOT, Recording, TestCase

MIB = 1 << 20


class Growth(live.TestCase):
    def test_a_small_cache_comes_first_among_larger_healthy_stacks(self):
        server = self.compile("explain/server.c")
        for ending in ((), ("free",)):
            recording = self.record(server, 900, *ending)
            growth = recording.json()["growth"]
            found = {entry["function"]: entry["freed"] for entry in growth}
            self.assertEqual(found, {"cache_put": bool(ending)})
            for text in (recording.result.stderr, recording.report()):
                self.assertRegex(text, r"(?s)Growing\n[^\n]* cache_put .*At the peak")

    def test_growth_through_thousands_of_stacks_is_found(self):
        recording = self.record("sh", "-c", '"$0" 700; :', self.compile("explain/descent.c"))
        self.assertRegex(recording.result.stderr, r"(?s)Growing\n +\+[2-6]\.\d\d MiB +node_create "
                                                  r".*  in descent \(pid.*still growing")
        self.assertNotIn("then freed", recording.result.stderr)

    def test_after_a_scan_the_cache_comes_with_its_global(self):
        recording = self.record(self.compile("explain/server.c"), 1200, flags=["--leaks"])
        for text in (recording.report("--growth"), self.heapledger("leaks", recording.path).stdout):
            self.assertRegex(text, r"rowing.*\n.* cache_put .*\n(.*\n){1,2}.*`response_cache`")
            self.assertRegex(text, r"grew in \d+ of \d+ ticks, [\d.]+ KiB/s")
        narrow = self.heapledger("report", recording.path, "--growth", env={"COLUMNS": "50"}).stdout
        self.assertRegex(" ".join(narrow.split()), r"ticks, [\d.]+ KiB/s for ")
        grower, = recording.json()["growth"]
        self.assertTrue(grower["ticks"] / 2 < grower["rises"] <= grower["ticks"])

        # Too short a stretch shows no growth, but the scan's verdicts stand.
        text = self.heapledger("leaks", recording.path, "--to", "2%").stdout
        self.assertNotIn("growing", text)
        self.assertIn("`response_cache`", text)

    def test_a_worker_that_was_killed_early_is_named(self):
        recording = self.record(self.compile("explain/workers.c"), "kill", 1, 900, 500)
        pid, report = int(recording.result.stdout), recording.json()
        for text in (recording.result.stderr, recording.report(), recording.report("--growth")):
            self.assertRegex(text, rf"Growing\n.* session_put .*\n(.*\n){{1,2}} +in workers "
                                   rf"\(pid {pid}\), which was killed by SIGKILL\n")
        grower, = report["growth"]
        self.assertEqual([process["pid"] for process in report["processes"]
                          if process["id"] == grower["process"]], [pid])

    def start_worker(self, script, *arguments):
        """Returns the supervisor and its folder, once that has seen enough of a worker."""
        folder = Recording(self, self.scratch / "worker.heap.d")
        run = subprocess.Popen([HEAPLEDGER, "-q", "-o", self.scratch / "worker.heap", "sh", "-c",
                                '"$0" kill 1 100000 0; ' + script,
                                self.compile("explain/workers.c"), *arguments],
                               stdout=subprocess.DEVNULL, start_new_session=True)
        self.addCleanup(run.wait)
        self.addCleanup(lambda: run.poll() is None and os.killpg(run.pid, signal.SIGKILL))
        self.wait_until((folder.path / "history").exists)
        self.wait_until(lambda: sum(tick["heap"] > 300_000
                                    for tick in folder.json()["timeline"]) >= 30)
        return run, folder

    def test_larger_jobs_that_fail_do_not_crowd_out_a_killed_worker(self):
        job = "import time; kept = bytearray(8 << 20); time.sleep(0.4); raise SystemExit(1)"
        run, folder = self.start_worker('"$1" -Sc "$2"; "$1" -Sc "$2"; sleep 2',
                                        sys.executable, job)
        os.kill(folder.json()["processes"][-1]["pid"], signal.SIGKILL)
        run.wait(60)
        self.assertRegex(Recording(self, self.scratch / "worker.heap").report(),
                         r"Growing\n.* session_put ")

    def test_the_folder_of_a_killed_supervisor_has_the_history(self):
        run, folder = self.start_worker(":")
        os.killpg(run.pid, signal.SIGKILL)
        run.wait(60)
        (folder.path / "timeline").write_bytes(b"")
        self.assertEqual([entry["function"] for entry in folder.json()["growth"]], ["session_put"])

    def test_each_shape_gets_its_verdict(self):
        recording = self.record(self.compile("explain/shapes.c", f"-I{ROOT}/include"))
        report = recording.json()
        self.assertEqual({entry["function"]: (entry["space"], entry["stopped"])
                          for entry in report["growth"]},
                         {"double_array": ("heap", False), "leak_then_idle": ("heap", True),
                          "map_arena": ("mapped", False), "fill_pool": ("pool", False)})
        self.assertEqual([entry["function"] for entry in report["levelled"]], ["warm_up"])
        self.assertRegex(recording.report("--growth"),
                         r"(?s)in mappings.* leak_then_idle .*then stopped"
                         r".*Levelled off\n.* warm_up ")

    def test_a_log_without_times_is_judged_by_its_calls(self):
        log = self.scratch / "leak.mtrace"
        log.write_text("".join(f"@ ./a:(leak+0x1)[0x10] + {64 * i:#x} 0x8\n"
                               f"@ ./a:(busy+0x1)[0x20] + 0x8 0x20\n- 0x8\n"
                               for i in range(1, 1001)))
        grower, = Recording(self, log).json()["growth"]
        self.assertEqual((grower["function"], grower["reached"], grower["bytes_per_second"]),
                         ("leak", 8000, None))
        self.assertRegex(Recording(self, log).report("--growth"), r"over 2,\d+ calls, to 7.81 KiB")


class Stretch(TestCase):
    def test_figures_are_those_of_the_stretch(self):
        recording = self.record(self.compile("explain/server.c"), 400)
        whole, timeline = recording.json()["totals"], recording.json()["timeline"]
        first, last = timeline[len(timeline) // 2], timeline[-5]
        start, end = (f"{tick['elapsed_ns']}ns" for tick in (first, last))
        stretch = recording.json("--from", start, "--to", end, "--metric", "live", "--by", "line")
        self.assertEqual(stretch["totals"]["allocations"],
                         last["allocations"] - first["allocations"])
        self.assertAlmostEqual(stretch["totals"]["live"], last["heap"], delta=MIB)
        self.assertIsNone(stretch["totals"]["live_blocks"])
        self.assertEqual(stretch["window"]["to_ns"], last["elapsed_ns"])

        # The cache gains 48 bytes in each round, and the rest of a round makes 257 allocations.
        rounds = recording.under("cache_put", "live", "--to", end) // 48
        self.assertAlmostEqual(rounds, (last["allocations"] - 768 - 80) / 258, delta=10)

        halves = (recording.json(flag, start)["totals"] for flag in ("--to", "--from"))
        self.assertEqual(sum(half["allocated"] for half in halves), whole["allocated"])
        self.assertEqual(recording.json("--from", "0", "--to", "100%")["totals"], whole)

    def test_an_empty_stretch_is_refused(self):
        path = self.record("sleep", "0.05").path
        for words, message in ((("--from", "9h"), "not before the recording's end"),
                               (("--from", "50%", "--to", "20%"), "is not before --to"),
                               (("--to", "soon"), "--to takes a duration")):
            self.assertIn(message, self.heapledger("report", path, *words, status=2).stderr)


class Resident(TestCase):
    def assert_explains(self, measurement, kernel_kib):
        parts = measurement["parts"]
        self.assertEqual(sum(parts.values()), measurement["total"])
        self.assertAlmostEqual(measurement["total"], kernel_kib * 1024, delta=MIB)
        # Huge pages may round each touched range up.
        for part, mib in (("heap", 17.8), ("allocator", 54.9), ("mappings", 20), ("stacks", 4),
                          ("globals", 6.1), ("other", 0)):
            self.assertAlmostEqual(parts[part] / MIB, mib + 1.8, delta=2.2, msg=part)
        self.assertGreater(parts["heapledger"], MIB)
        self.assertGreater(measurement["live"], 500 * MIB)

    def test_the_parts_are_what_the_program_touched(self):
        recording = self.record(self.compile("explain/resident.c"))
        end = recording.json()["resident"]["end"]
        self.assertTrue(end["at_exit"])
        self.assert_explains(end, int(recording.result.stdout))
        text = recording.report("--rss")
        self.assertIn("never touched", text)
        self.assertIn("malloc_trim", text)

    def test_untouched_blocks_that_a_child_inherits_take_nothing_from_its_heap(self):
        end = self.record(self.compile("explain/heir.c")).json()["resident"]["end"]
        self.assertAlmostEqual(end["parts"]["heap"], 8 * MIB, delta=MIB / 16)

    def test_a_kill_leaves_the_last_measurement(self):
        recording = Recording(self, self.scratch / "killed.heap")
        command = [HEAPLEDGER, "-q", "-o", recording.path, self.compile("explain/resident.c"),
                   "wait"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as run:
            try:
                kernel_kib = int(run.stdout.readline())
                ready_ns, deadline = recording.json()["duration_ns"], time.monotonic() + 60
                while time.monotonic() < deadline and not self.measured_since(recording, ready_ns):
                    time.sleep(0.05)
            finally:
                os.killpg(run.pid, signal.SIGKILL)
        end = recording.json()["resident"]["end"]
        self.assertFalse(end["at_exit"])
        self.assert_explains(end, kernel_kib)
        self.assertIn("last seen", recording.report("--rss"))

    @staticmethod
    def measured_since(recording, time_ns):
        resident = recording.json()["resident"]
        return resident and resident["end"]["elapsed_ns"] > time_ns

    def test_reserved_addresses_are_not_taken_for_memory(self):
        script = "import mmap; kept = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE, 0)"
        summary = self.record("/usr/bin/python3", "-c", script).result.stderr
        self.assertRegex(summary, r"peak 1.00 GiB.*\n.*only address space: [\d.]+ [KM]iB of ")

    def test_a_shared_mapping_that_a_child_fills_is_memory(self):
        script = ("import mmap, os; shared = mmap.mmap(-1, 128 << 20)\n"
                  "if os.fork(): os.wait()\n"
                  "else: shared[::4096] = bytes(32768); os._exit(0)")
        summary = self.record("/usr/bin/python3", "-c", script).result.stderr
        self.assertRegex(summary, r"mapped by the program: peak 1[23]\d MiB")
        self.assertNotIn("only address space", summary)

    def test_the_briefest_program_is_measured(self):
        self.assertGreater(self.record("true").json()["resident"]["peak"]["parts"]["files"], 0)

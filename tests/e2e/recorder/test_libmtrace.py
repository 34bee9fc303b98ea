"""libmtrace.so, alone in LD_PRELOAD."""
import re
import time
from dataclasses import dataclass, field

from support import mtrace_logs
from support.harness import BUILD, Recording

LIBRARY = BUILD / "lib/libmtrace.so"
HEX = "[0-9a-f]+"


@dataclass
class Entry:
    thread: int
    time: float
    call: str  # With P for each pointer that is not null.
    resident: tuple = ()
    frames: list = field(default_factory=list)


class Libmtrace(mtrace_logs.TestCase):
    def parse(self, log):
        entries, functions = [], {}
        for line in log.splitlines():
            if match := re.fullmatch(r"\[t:(\d+)\]\[t:(\d+\.\d{6})\] (.*)", line):
                entries.append(Entry(int(match[1]), float(match[2]),
                                     re.sub("0x[1-9a-e][0-9a-f]*|0xf[0-9a-f]{9,12}\\b", "P",
                                            match[3])))
            elif match := re.fullmatch(r"\[m:(\d+)-(\d+)\]", line):
                entries[-1].resident = int(match[1]), int(match[2])
            elif match := re.fullmatch(rf"\[f:(\d+)\]\[({HEX})-({HEX})\]\[(.+)\]", line):
                functions[match[1]] = int(match[2], 16), int(match[3], 16), match[4]
            elif match := re.fullmatch(rf"#({HEX})#(\d+)#({HEX})", line):
                start, end, name = functions[match[2]]
                self.assertEqual(int(match[1], 16), start + int(match[3], 16))
                self.assertLessEqual(int(match[1], 16), end)
                entries[-1].frames.append(name)
            else:
                match = re.fullmatch(rf"# \[<0x{HEX}>\] (.+)\+0x{HEX}", line)
                self.assertTrue(match, line)
                entries[-1].frames.append(match[1])
        return entries

    def run_traced(self, *words, **variables):
        variables = {f"MTRACE_{name}": str(value) for name, value in variables.items()}
        return self.execute(self.program, *words, env={"LD_PRELOAD": str(LIBRARY), **variables})

    def trace(self, *words, **variables):
        return self.parse(self.run_traced(*words, **variables).stderr)

    def with_backtraces(self, *words, **variables):
        return [entry.call for entry in self.trace(*words, **variables) if entry.frames]

    def test_both_forms_word_every_call(self):
        much = 2**63 - 1
        expected = [
            "MA$ malloc (100)=P", "MA$ malloc (0)=P", "FR$ free (P)", "CA$ calloc (3, 70)=P",
            "RE$ realloc (P, 300000)=P", "RE$ realloc (P, 299999)=P",
            f"RE$ realloc (P, {much})=0x0", "RE$ realloc (P, 0)=0x0", "FR$ free (0x0)",
            "RE$ realloc (0x0, 40)=P", "RE$ realloc (P, 55)=P", f"MA$ malloc ({much})=0x0",
            f"RE$ realloc (0x0, {much})=0x0", f"CA$ calloc ({much}, 4)=0x0",
            "ME$ memalign (64, 500)=P", "FR$ free (P)", "AL$ aligned_alloc (128, 256)=P",
            "FR$ free (P)", "VA$ valloc (600)=P", "FR$ free (P)", "PV$ pvalloc (701)=P",
            "FR$ free (P)", "PO$ posix_memalign (3, 801)=0x0", "PO$ posix_memalign (32, 800)=P"]
        mappings = [
            "MM& mmap (0x0, 8192, 3, 34, -1, 0)=P", "ML# mlock (P, 4096)=0",
            "MU# munlock (P, 4096)=0", "MLA# mlockall (0)=-1", "MUA# munlockall ()=0",
            "MU& munmap (P, 8192)=0", "MM& mmap (0x0, 65536, 0, 0, 0, 0)=P",
            "MU& munmap (P, 65536)=0", "MM& mmap (0x0, 0, 1, 34, -1, 0)=0xffffffffffffffff"]
        for form, variables in enumerate([{}, {"HUMAN_READABLE": 0}]):
            for scenario, calls in ("every_call", expected), ("mapping_calls", mappings):
                entries = self.trace(scenario, REPORTING_MODE="full", **variables)
                parts = [call.split(" ", 2) for call in calls]
                self.assertEqual([entry.call for entry in entries[:len(calls)]],
                                 [part[form] + part[2] for part in parts])
                self.assertAlmostEqual(entries[0].time, time.time(), delta=600)
                self.assertTrue(entries[1].frames)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_backtrace_starts_at_the_caller(self):
        for variables in {}, {"HUMAN_READABLE": 1}:
            first = self.trace("every_call", REPORTING_MODE="alloc", **variables)[0]
            self.assertEqual(first.frames[:2], ["every_call", "main"])
            self.assertEqual(first.frames[-1], "_start")

    def test_a_backtrace_passes_through_a_signal_handler(self):
        first = self.trace("handles_signal", REPORTING_MODE="alloc")[0]
        self.assertEqual(first.frames[0], str(self.program))
        self.assertIn("main", first.frames)

    def test_a_handler_that_interrupts_the_tracer_loses_no_call(self):
        log = self.run_traced("interrupts_its_calls", REPORTING_MODE="atop").stderr
        self.assertEqual(sum(entry.call.startswith("MM&(0x0, 12345,") for entry in self.parse(log)),
                         100)

    def test_a_handler_does_not_wait_for_the_munmap_that_it_has_interrupted(self):
        result = self.run_traced("reuses_an_address_in_a_handler", LOG_DIR=self.scratch)
        self.assertIn("never waited", result.stdout)

    def test_the_depth_is_the_most_frames(self):
        for variables, depth in ({}, 32), ({"BACKTRACE_DEPTH": 3}, 3), ({"BACKTRACE_DEPTH": 0}, 0):
            self.assertEqual(len(self.trace("deep", **variables)[0].frames), depth)

    def test_modes_and_watermarks_choose_backtraces_and_drop_no_call(self):
        sizes = 500, 1024, 100, 1024, 2048, 2049
        for variables, chosen in (
                ({"REPORTING_MODE": "alloc"}, sizes),
                ({"REPORTING_MODE": "atop"}, (500, 1024, 2048, 2049)),
                ({"REPORTING_MODE": "full", "ALLOC_MINWMARK": "1K"}, (1024, 1024, 2048, 2049)),
                ({"ALLOC_MAXWMARK": 500}, (500, 100)),
                ({"ALLOC_MINWMARK": 1025, "ALLOC_MAXWMARK": "2k"}, (2048,))):
            entries = self.trace("sizes", *sizes, **variables)
            self.assertEqual(len(entries), 2 * len(sizes))
            self.assertEqual([entry.call for entry in entries if entry.frames],
                             [f"MA$({size})=P" for size in chosen])

    def test_the_default_mode_follows_resident_memory_and_every_mmap(self):
        entries = self.trace("grows")
        before, after = entries[1].resident
        self.assertGreater(after - before, 30 << 20)
        self.assertTrue(all(bool(entry.frames) == bool(entry.resident) for entry in entries))
        self.assertLess(sum(bool(entry.frames) for entry in entries), 100)
        self.assertEqual({call[:3] for call in self.with_backtraces("mapping_calls")}, {"MM&"})

    def test_a_value_that_makes_no_sense_is_named(self):
        lines = self.run_traced("nothing", ALLOC_MINWMARK="lots").stderr.splitlines()
        self.assertEqual(len(lines), 1)
        self.assertIn("ignoring MTRACE_ALLOC_MINWMARK: expected a size", lines[0])

    def test_each_process_announces_a_file_and_logs_under_its_own_id(self):
        result = self.run_traced("forks", LOG_DIR=self.scratch, REPORTING_MODE="alloc")
        paths = re.findall(r"^\*\*\* Trace file name: `tailf (.*)'$", result.stderr, re.M)
        self.assertEqual(len(result.stderr.splitlines()), 3)
        self.assertCountEqual(paths, map(str, self.scratch.iterdir()))
        for path, count in zip(paths, (4, 200, 200)):
            entries = self.parse((self.scratch / path).read_text())
            self.assertEqual([f"{self.scratch}/mtrace-traced_calls-{entry.thread}"
                              for entry in entries], [path] * count)

    def test_a_bad_folder_leaves_the_program_running(self):
        result = self.run_traced("every_call", LOG_DIR="no/such/folder")
        self.assertEqual(result.stdout, "done\n")
        self.assertRegex(result.stderr, r"^libmtrace: not tracing: .*no/such/folder.*\n$")

    def test_heapledger_names_functions_that_are_not_exported(self):
        for flags in [], ["-no-pie"]:
            self.program = self.build_calls(*flags)
            log = self.scratch / "log"
            log.write_text(self.run_traced("every_call", REPORTING_MODE="alloc").stderr)
            self.assertEqual(Recording(self, log).under("every_call", "live"), 100 + 55 + 4096)

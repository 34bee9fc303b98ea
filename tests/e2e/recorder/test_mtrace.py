"""mtrace() and muntrace() under the recorder, and logs opened in a process that loaded it late."""
import signal

from support import mtrace_logs
from support.harness import GLIBC, RECORDER, Recording
from support.mtrace_logs import GLIBC_TRACER, shape

TRACE = {"MALLOC_TRACE": "log"}


def callers(calls):
    """Before glibc 2.35 its tracer logs absolute addresses, which agree only within a page."""
    digits = slice(None) if GLIBC >= (2, 35) else slice(-3, None)
    return [(call.module, call.symbol, call.address[digits]) for call in calls[:10]]


class Windows(mtrace_logs.TestCase):
    def play(self, *words, library=RECORDER, log="log", **options):
        return self.execute(self.program, *words,
                            env={"LD_PRELOAD": str(library), "MALLOC_TRACE": log}, **options)

    def test_a_window_holds_what_glibcs_tracer_logs(self):
        for program in self.program, self.build_calls("-no-pie", "-rdynamic"):
            self.program = program
            self.play("every_call_in_window", library=GLIBC_TRACER, log="theirs")
            theirs = self.calls_in("theirs")
            self.assertGreater(len(theirs), 20)
            for flags in [], ["--sample", "1M"]:
                self.record(program, "every_call_in_window", flags=flags, env=TRACE)
                ours = self.calls_in("log")
                self.assertEqual(shape(ours), shape(theirs))
                self.assertEqual(callers(ours), callers(theirs))

    def test_a_window_changes_no_figure(self):
        plain = self.record(self.program, "every_call_in_window").json()["totals"]
        traced = self.record(self.program, "every_call_in_window", env=TRACE).json()["totals"]
        self.assertEqual(traced, plain)

    def test_glibcs_script_finds_no_leak_in_libcs_own_buffers(self):
        self.assertEqual(self.play("window_left_open").stdout, "done\n")
        self.assertIn("No memory leaks.", self.execute("mtrace", self.program, "log").stdout)

    def test_an_unwritable_log_is_passed_over_in_silence(self):
        result = self.play("window_left_open", log="no/such/folder")
        self.assertEqual((result.stdout, result.stderr), ("done\n", ""))

    def test_a_log_may_be_a_pipe(self):
        (self.scratch / "log").write_text(self.play("window_left_open", log="/dev/stderr").stderr)
        self.assertEqual(self.sizes_in("log")[11], 1)

    def sizes_read_by_heapledger(self, log):
        (self.scratch / "whole").write_text(
            self.heapledger("events", log, "--format", "mtrace").stdout)
        return self.sizes_in("whole")

    def test_no_ending_loses_a_call(self):
        self.play("ending", "kill", status=-signal.SIGKILL)
        (self.scratch / "log").rename(self.scratch / "moved")
        self.assertEqual(self.sizes_read_by_heapledger("moved"), {11: 5000, 22: 5000})
        (self.scratch / "moved").rename(self.scratch / "log")
        for way in "exec", "_exit":
            self.play("ending", way)
            self.assertEqual(self.sizes_in("log"), {11: 5000, 22: 5000})
            self.assertEqual(list(self.scratch.glob(".*")), [])

    def test_a_tail_is_not_added_to_other_text(self):
        self.play("ending", "kill", status=-signal.SIGKILL)
        log = self.scratch / "log"
        log.write_text(log.read_text().replace("traced_calls", "traced_cells"))
        self.assertEqual(Recording(self, log).json()["totals"]["allocations"],
                         log.read_text().count(" + "))

    def test_a_log_that_is_truncated_goes_on(self):
        self.play("log_is_truncated", "kill", status=-signal.SIGKILL)
        self.assertEqual(self.sizes_read_by_heapledger("log")[22], 5000)
        self.play("log_is_truncated", "return")
        text = (self.scratch / "log").read_text()
        (self.scratch / "log").write_text("= Start\n" + text)
        self.assertEqual(self.sizes_in("log")[22], 5000)

    def test_a_child_never_writes_into_its_parents_log(self):
        self.play("forks")
        self.assertEqual(self.sizes_in("log"), {11: 1, 22: 1})

    def test_a_process_survives_another_that_takes_its_logs_name(self):
        self.play("child_takes_the_name")
        self.assertEqual(self.sizes_in("log"), {33: 1})

    def test_a_descriptors_number_is_not_trusted(self):
        (self.scratch / "elsewhere").mkdir()
        self.play("reuses_descriptors")
        self.assertEqual((self.scratch / "elsewhere/own").read_text(), "")
        self.assertEqual(self.sizes_in("log"), {11: 5000})

    def test_a_log_that_cannot_grow_reads_as_partial(self):
        self.play("file_size_limit")
        self.assertLess(10, self.sizes_in("log", ended=False)[11])
        self.assertFalse(Recording(self, self.scratch / "log").json()["complete"])

    def test_a_block_is_released_before_another_thread_gets_it(self):
        self.play("threads")
        live = set()
        calls = self.calls_in("log")
        for call in calls:
            self.assertEqual(call.block in live, call.operation in "-<", call)
            live ^= {call.block}
        self.assertEqual(sum(call.operation == ">" for call in calls), 40000)

    def test_a_process_that_loads_the_recorder_late_opens_logs_without_a_ledger(self):
        self.execute(self.program, "loads_late", RECORDER)
        self.assertEqual(self.sizes_in("first"), {11: 2})
        self.assertEqual(self.sizes_in("second"), {33: 2})
        self.assertEqual({path.name for path in self.scratch.iterdir()}, {"first", "second"})

    def test_a_debugger_brackets_a_region(self):
        # The second time it opens the window from inside libc, which has a mtrace of its own.
        for approach in (["break region_begins", "run"],
                         ["break main", "run", "tbreak __libc_free", "continue"]):
            commands = [f"set exec-wrapper env LD_PRELOAD={RECORDER}", "break region_ends",
                        *approach, "call (void)mtrace()", "continue", "call (void)muntrace()",
                        "continue"]
            self.execute("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands),
                         "--args", self.program, "debugged", env=TRACE)
            self.assertEqual(self.sizes_in("log"), {11: 1})
            (self.scratch / "log").unlink()

"""Leaks that are easily missed, blocks that are easily taken for leaks, and scans that must do no
harm."""
import json
import os
import re
import signal
from pathlib import Path

from support import live
from support.harness import HEAPLEDGER
from scan import test_leaks

RECYCLING = {"recycled": 1000, "regrown": 1000, "realigned": 1000}
LEAKS = {
    **RECYCLING, "split_chunk": 9000, "last_block": 5000, "mapped_coroutine": 55,
    "heap_coroutine": 55, "stack_in_struct": 55, "signal_stack": 55, "epoll_set": 42, "timer": 0,
    "segment": 0, "named_memory": 0, "protected_pages": 0, "unjoined": 31, "data_library": 0,
    "annotated": 4 + 16, "local_coroutine": 55,
}
ALLOCATORS = ("jemalloc", "tcmalloc", "mimalloc")


class Verdicts(test_leaks.LeakTest):
    def assert_leaks(self, program, scenarios):
        for name in scenarios:
            with self.subTest(program=program.name, scenario=name):
                report = self.scan(program, name)
                self.assertEqual(report["totals"]["leaked"], LEAKS[name])
                self.assertTrue(report["leaks"]["complete"])

    def test_each_scenario_leaks_what_it_loses(self):
        self.compile("leaks/helpers.c", "-DDATA_ONLY", "-fPIC", "-shared", "-nostdlib",
                     output="libdata.so")
        self.assert_leaks(self.compile("leaks/elusive.c", "-ldl", "-lrt"), LEAKS)

    def test_old_contents_hide_nothing_under_other_allocators(self):
        for name in ALLOCATORS:
            self.assert_leaks(self.compile("leaks/elusive.c", "-Wl,--no-as-needed",
                                           self.library(f"lib{name}.so"), "-ldl", "-lrt",
                                           output=name), RECYCLING)

    def test_a_forwarding_malloc_hides_nothing(self):
        library = self.compile("leaks/helpers.c", "-fPIC", "-shared", "-ldl", output="libon.so")
        for name in ("c", "jemalloc"):
            program = self.compile("leaks/elusive.c", "-Wl,--no-as-needed", library, f"-l{name}",
                                   "-ldl", "-lrt", output=name)
            self.assert_leaks(program, ["last_block", "recycled"])

    def test_leak_sanitizer_agrees(self):
        program = self.compile("leaks/elusive.c", "-fsanitize=leak", "-DWIPE_STACK", "-ldl", "-lrt")
        text = self.execute(program, "annotated", status=None).stderr
        self.assertEqual(re.findall(r"Sanitizer: (\d+) byte", text), [str(LEAKS["annotated"])])

    def test_holders_name_the_kernel_and_annotations(self):
        program = self.compile("leaks/elusive.c", "-ldl", "-lrt")
        for name, kind, size in (("epoll_set", "kernel", 40 + 41), ("timer", "kernel", 30),
                                 ("annotated", "annotation", 5000 + 1 + 2 + 8)):
            holders = self.scan(program, name)["leaks"]["holders"]
            self.assertEqual([h["retained"]["bytes"] for h in holders if h["kind"] == kind], [size])

    def test_clearing_makes_no_page_resident(self):
        script = ("import ctypes, re; c = ctypes.CDLL(None); c.mallopt(-4, 0)\n"
                  "for size in [20000] * 5000 + [1 << 20] * 200: c.malloc(size)\n"
                  "print(re.search(r'RssAnon:\\s+(\\d+)', open('/proc/self/status').read())[1])")
        plain, cleared = (int(self.record("/usr/bin/python3", "-c", script, flags=flags)
                              .result.stdout) for flags in ([], ["--leaks"]))
        self.assertLess(cleared, plain + 2048)


class SmallStacks(test_leaks.LeakTest):
    def setUp(self):
        super().setUp()
        self.program = self.compile("leaks/small_stacks.c", "-Wl,-z,now")

    def test_a_coroutine_is_recorded_and_held_on_a_kibibyte(self):
        report = self.scan(self.program, "coroutine", 1024)
        self.assertEqual(self.recording.under("work"), 321)
        self.assertTrue(report["leaks"]["complete"])

    def test_a_thread_whose_signal_stack_is_too_small_is_left_alone(self):
        least = 2048 if os.uname().machine == "x86_64" else 5120
        for size, gaps in ((least, ["thread"]), (1 << 15, [])):
            report = self.scan(self.program, "idle_signal_stack", size)
            self.assertEqual(report["leaks"]["scans"][0]["gaps"], gaps)


class RunningPrograms(live.TestCase):
    def serve(self, scenario, processes=1):
        def restore_defaults():
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        run = self.start(HEAPLEDGER, "--leaks", "-o", "test.heap", self.compile("leaks/stopped.c"),
                         scenario, start_new_session=True, preexec_fn=restore_defaults)
        for _ in range(processes):
            self.assertEqual(run.stdout.readline(), "default\n")
        return run

    def assert_scanned_and_killed(self, run, number, leaked=700, output=""):
        printed, errors = run.communicate(timeout=60)
        self.assertIn(run.returncode, (-number, 128 + number), errors)
        self.assertEqual(printed, output)
        self.assertIn(f"killed by {signal.Signals(number).name}", errors)
        report = json.loads(self.heapledger("leaks", "test.heap", "--format", "json").stdout)
        self.assertEqual((report["totals"]["leaked"], report["leaks"]["complete"]), (leaked, True))

    def test_the_signals_that_stop_a_server_scan_first(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            run = self.serve("alone")
            run.send_signal(number)
            self.assert_scanned_and_killed(run, number)

    def test_one_ctrl_c_scans_every_process(self):
        run = self.serve("with_worker", processes=2)
        os.killpg(run.pid, signal.SIGINT)
        self.assert_scanned_and_killed(run, signal.SIGINT, leaked=1400)

    def test_the_programs_own_dispositions_hold(self):
        for scenario, output in (("one_shot", "cleaned up\n"), ("restored", ""), ("ignoring", "")):
            with self.subTest(scenario):
                run = self.serve(scenario)
                if scenario == "ignoring":
                    run.send_signal(signal.SIGINT)
                run.send_signal(signal.SIGTERM)
                self.assert_scanned_and_killed(run, signal.SIGTERM, output=output)

    def test_a_scan_leaves_untouched_shared_memory_alone(self):
        script = ("import mmap, os; pool = mmap.mmap(-1, 1 << 28); pool[0] = 1\n"
                  "print(os.getpid(), flush=True); input()")
        run = self.start(HEAPLEDGER, "-q", "-o", "test.heap", "/usr/bin/python3", "-c", script)
        pid = int(run.stdout.readline())
        self.heapledger("leaks", pid)
        pool = re.search(r"/dev/zero.*?\nRss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.S)
        self.assertLessEqual(int(pool[1]), 2048)
        run.communicate("\n", timeout=60)

    def test_a_long_status_file_is_read_whole(self):
        if os.geteuid() != 0:
            self.skipTest("only root can join groups")
        program = self.compile("leaks/leaky.c", "-ldl")
        self.heapledger("run", "--max-leaked", "123", "-o", "test.heap", program, "still_running",
                        extra_groups=range(1 << 30, (1 << 30) + 4000))

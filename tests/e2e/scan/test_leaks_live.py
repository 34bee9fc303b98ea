"""Scans of a process that runs on afterwards."""
import json
import os
import signal
import subprocess
import time
from pathlib import Path

from support.harness import HEAPLEDGER, TestCase

FUTEX = {"x86_64": "202", "aarch64": "98"}[os.uname().machine]
# 38 is perfmon, whose name an older setpriv does not know.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-sys_ptrace,-sys_admin,-cap_38"]


class LiveScans(TestCase):
    def start(self, scenario, *flags, linking=()):
        self.run_process = self.spawn("run", "-q", "-o", "test.heap", *flags,
                                      self.compile("leaks/waiting.c", *linking), scenario)
        self.assertEqual(self.run_process.stdout.readline(), "ready\n")
        pid = self.run_process.pid
        self.pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])

    def spawn(self, *arguments):
        process = subprocess.Popen([HEAPLEDGER, *map(str, arguments)], cwd=self.scratch, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        return process

    def scan(self, *launcher):
        # A sanitized heapledger's own leak check needs ptrace.
        env = {"ASAN_OPTIONS": "detect_leaks=0"} if launcher else None
        return json.loads(self.execute(*launcher, HEAPLEDGER, "leaks", self.pid,
                                       "--format", "json", env=env).stdout)

    def assert_ends_undisturbed(self):
        self.assertEqual(self.run_process.communicate(timeout=60)[0], "0 disturbances\n")
        self.assertEqual(self.run_process.returncode, 0)

    def catch_held(self, scanner):
        while Path(f"/proc/{self.pid}/syscall").read_text().split()[0] != FUTEX:
            self.assertIsNone(scanner.poll(), "the scan was over before it was seen")
            time.sleep(0.001)

    def test_sleeping_threads_notice_nothing(self):
        self.start("sleepers", "--leaks")
        for launcher in ([], [self.compile("leaks/no_ptrace.c")], []):
            report = self.scan(*launcher)
            self.assertTrue(report["leaks"]["complete"])
            # The last of the hundred may still be in a register or a frame.
            self.assertIn(report["totals"]["leaked"], (99 * 48, 100 * 48))
        self.assert_ends_undisturbed()

    def test_nor_do_those_of_a_static_program(self):
        self.start("sleepers", "--leaks", linking=["-static"])
        for _ in range(2):
            self.assertIn(self.scan()["totals"]["leaked"], (99 * 48, 100 * 48))
        self.assert_ends_undisturbed()

    def test_the_pid_of_heapledger_stands_for_its_program(self):
        self.start("sleepers", "--leaks")
        self.assertIn("leaked 4.6", self.heapledger("leaks", self.run_process.pid).stdout)
        self.assert_ends_undisturbed()

    def test_the_pid_of_heapledger_names_what_it_leaves_unscanned(self):
        run = self.spawn("run", "-q", "-o", "test.heap", "sh", "-c", '"$0" sleepers; true',
                         self.compile("leaks/waiting.c"))
        self.assertEqual(run.stdout.readline(), "ready\n")
        self.assertRegex(" ".join(self.heapledger("leaks", run.pid).stdout.split()),
                         r"Only the first process was scanned, and not waiting \(pid")
        self.assertIn("the program was still running",
                      self.heapledger("check", "test.heap.d", "--max-peak=1G", status=2).stderr)

    def test_a_scan_that_the_program_outlived_is_shown_as_past(self):
        self.start("sleepers")
        self.scan()
        self.assert_ends_undisturbed()
        self.assertIn("retained most when scanned", self.heapledger("leaks", "test.heap").stdout)
        self.assertIn("ran on after its leak scan; record with --leaks",
                      self.heapledger("check", "test.heap", "--max-leaked=1G", status=2).stderr)

    def test_the_supervisor_scans_for_a_stranger_that_may_not_read_memory(self):
        self.start("sleepers")
        refusal = ["strace", "-o", "trace", "-P", f"/proc/{self.pid}/task/{self.pid}/mem",
                   "-e", "inject=openat:error=EACCES"]
        self.assertGreaterEqual(self.scan(*refusal)["totals"]["leaked"], 99 * 48)
        self.assertIn("INJECTED", (self.scratch / "trace").read_text())
        self.assert_ends_undisturbed()

    def test_busy_threads_show_no_false_leaks(self):
        self.start("busy")
        for _ in range(int(os.environ.get("HEAPLEDGER_SCANS", 10))):
            report = self.scan()
            self.assertEqual(report["totals"]["leaked"], 0)
            self.assertEqual(report["leaks"]["scans"][0]["gaps"], ["uncleared"])
        self.assert_ends_undisturbed()

    def test_a_scan_without_the_leaks_option_gives_a_lower_bound(self):
        self.start("sleepers")
        self.assertFalse(self.scan()["leaks"]["complete"])
        text = " ".join(self.heapledger("leaks", self.pid).stdout.split())
        self.assertIn("Partial scan: Its leaks are a lower bound: without --leaks", text)
        self.assertNotIn("unrecorded blocks", text)
        self.assert_ends_undisturbed()

    def test_a_growing_cache_comes_first_with_its_global(self):
        self.start("server")
        # Until the timeline is long enough to tell the cache from the pool's warm-up.
        first, deadline = "handle_request", time.monotonic() + 60
        while "handle_request" in first and time.monotonic() < deadline:
            time.sleep(0.5)
            text = self.heapledger("leaks", self.pid).stdout
            first = text.partition("Still reachable")[2].split("\n\n")[0] or first
        self.assertRegex(first, r"growing.*\n.*cache_put +waiting.c:\d+")
        self.assertRegex(first, r"held by `response_cache` \(waiting.c:\d+\) → cache.newest")
        self.assertNotIn("handle_request", first)
        self.assert_ends_undisturbed()

    def test_the_program_goes_on_if_the_scanner_is_killed(self):
        self.start("long_list")
        scanner = self.spawn("leaks", self.pid)
        self.catch_held(scanner)
        scanner.kill()
        self.assert_ends_undisturbed()

    def test_the_program_exits_if_the_supervisor_is_killed(self):
        self.start("sleepers", "--leaks")
        self.run_process.kill()
        self.assertEqual(self.run_process.communicate(timeout=60)[0], "0 disturbances\n")

    def test_a_signal_that_comes_during_a_scan_is_not_lost(self):
        self.start("long_list")
        scanner = self.spawn("leaks", self.pid)
        self.catch_held(scanner)
        os.kill(self.pid, signal.SIGTERM)
        scanner.communicate(timeout=60)
        self.assertEqual(self.run_process.wait(timeout=60), 128 + signal.SIGTERM)


class ShutProcesses(TestCase):
    """Linux lets only the privileged open the memory of these, so heapledger goes without."""

    def setUp(self):
        super().setUp()
        self.program = self.compile("leaks/guarded.c")
        self.command = [*(WITHOUT_PRIVILEGE if os.geteuid() == 0 else []), HEAPLEDGER]

    def start(self, *arguments):
        process = subprocess.Popen([*self.command, "run", "-q", "-o", "test.heap", *arguments],
                                   cwd=self.scratch, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        return process, process.stdout.readline().strip()

    def leaks(self, target, **options):
        return self.execute(*self.command, "leaks", target, **options)

    def test_they_are_scanned_running_and_at_exit(self):
        for how in ("undumpable", "setuid") if os.geteuid() == 0 else ("undumpable",):
            with self.subTest(how):
                process, pid = self.start("--leaks", self.program, how)
                result = self.leaks(pid)
                self.assertIn("leaked 154 B in 2 blocks", result.stdout)
                self.assertEqual(result.stderr, "")
                process.communicate(timeout=60)
                self.assertEqual(process.returncode, 0)
                text = self.leaks("test.heap").stdout
                self.assertIn("leaked 154 B in 2 blocks", text)
                self.assertNotIn("Partial", text)

    def test_a_refusal_gives_its_cause_and_a_remedy(self):
        for arguments, remedy in ((["--leaks", self.program, "child"], "as root"),
                                  ([self.program, "undumpable"], "with --leaks")):
            with self.subTest(remedy):
                process, pid = self.start(*arguments)
                self.assertRegex(self.leaks(pid, status=2).stderr, f"non-dumpable.*{remedy}")
                process.communicate(timeout=60)
                self.assertEqual(process.returncode, 0)

"""attach never gets a process killed by its seccomp filter. The kernel is the oracle."""
import os
import re
import signal
import unittest

from support.harness import HEAPLEDGER
from process.test_attach import AttachCase, status

CAP_SYS_ADMIN = 21
reads_filters = unittest.skipUnless(
    int(status(os.getpid(), "CapEff"), 16) >> CAP_SYS_ADMIN & 1
    and status(os.getpid(), "Seccomp") == "0", "needs CAP_SYS_ADMIN and no seccomp filter")
BRIEFLY = "--for", "1ms", "-q", "-o", "app.heap"


class SeccompTest(AttachCase):
    def build(self, *flags):
        return self.compile("live/sandboxed.c", "-pthread", *flags)

    def start_sandboxed(self, *orders, flags=()):
        program = self.start(self.build(*flags))
        program.stdout.readline()
        self.tell(program, *orders)
        return program

    def refused_calls(self, program):
        message = self.refusal("attach", program.pid, *BRIEFLY)
        self.assertEqual(list(self.scratch.glob("app.heap*")), [])
        self.tell(program, "allocate")
        return re.search(r"needs \((.*)\)", message)[1].split(", ")

    def assert_records(self, program, *orders):
        recording = self.record_orders(program, program.pid, *orders, "allocate")
        self.assertEqual(recording.json()["totals"]["allocated"], 1234)
        self.finish(program)

    @reads_filters
    def test_it_refuses_what_would_kill(self):
        for orders, call in [("kill-open", "openat"), ("trap-prctl", "prctl"),
                             ("kill-code", "mmap"), ("kill-some-reads", "read"),
                             ("kill-reboot kill-munlock fail-prctl", "munlock")]:
            with self.subTest(orders):
                program = self.start_sandboxed(*orders.split())
                self.assertEqual(self.refused_calls(program), [call])
                self.start(HEAPLEDGER, "attach", program.pid, "--ignore-seccomp").stderr.readline()
                program.communicate("allocate\n", timeout=60)
                self.assertEqual(program.returncode, -signal.SIGSYS)

    @reads_filters
    def test_any_threads_filter_counts(self):
        self.assertEqual(self.refused_calls(self.start_sandboxed("confine-thread")), ["mremap"])

    @reads_filters
    def test_it_records_under_filters_that_do_no_harm(self):
        self.assert_records(self.start_sandboxed("kill-reboot", "kill-writable-code", "fail-prctl"))

    @reads_filters
    def test_the_calls_that_it_names_are_all_that_it_needs(self):
        calls = self.refused_calls(self.start_sandboxed("allow-listed"))
        allowed = "-DALLOWED=" + ",".join(f"SYS_{call}" for call in calls)
        self.assert_records(self.start_sandboxed("allow-listed", flags=[allowed]))

    @reads_filters
    def test_a_filter_that_comes_later_is_checked_before_unhooking(self):
        self.assert_records(self.start_sandboxed(), "kill-open")
        program = self.start_sandboxed()
        attach = self.attach(program.pid)
        self.tell(program, "kill-tgkill")
        attach.send_signal(signal.SIGINT)
        self.assertIn("paused but still hooked", attach.communicate(timeout=60)[1])
        self.assertIn("(tgkill)", self.refusal("detach", program.pid))
        self.tell(program, "allocate")
        self.heapledger("detach", program.pid, "--ignore-seccomp", status=2)
        self.assertEqual(program.wait(60), -signal.SIGSYS)

    def test_a_filter_that_cannot_be_read_needs_the_flag(self):
        program = self.start_sandboxed("kill-reboot")
        attach = self.build(), "kill-reboot", HEAPLEDGER, "attach", program.pid, *BRIEFLY
        self.assertIn("cannot be checked", self.execute(*attach, status=2).stderr)
        self.execute(*attach, "--ignore-seccomp")
        self.finish(program)

    def test_a_filter_that_heapledger_shares_is_tried_out(self):
        for order, expected in ("kill-reboot", "status 0"), ("kill-munlock", "(munlock)"):
            shell = self.start(self.build(), order, "sh")
            shell.stdin.write("exec 3<&0; mkfifo orders; "
                              f"{self.build()} <>orders 2>&1 & read go <&3; "
                              f"{HEAPLEDGER} attach $! {' '.join(BRIEFLY)} 2>&1; echo status $?; "
                              "kill $!; wait $!; echo ended $?; rm orders; exit\n")
            shell.stdout.readline()
            output = shell.communicate("go\n", timeout=60)[0]
            self.assertIn(expected, output)
            self.assertIn(f"ended {128 + signal.SIGTERM}", output)

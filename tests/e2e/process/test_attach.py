"""Attaching to processes that the tests start, and leaving them as they were."""
import itertools
import os
import platform
import re
import shutil
import signal
import tempfile
import unittest
from pathlib import Path

from support import live
from support.harness import BUILD, HEAPLEDGER, PROGRAMS, build

CYCLES = int(os.environ.get("HEAPLEDGER_ATTACH_CYCLES", 4))
NOBODY = 65534
is_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


def status(pid, name):
    return re.search(rf"^{name}:\t(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


class AttachCase(live.TestCase):
    def attach(self, pid, *flags):
        attach = self.start(HEAPLEDGER, "attach", pid, "-o", "app.heap", *flags)
        self.assertIn(f"attached to {pid}", attach.stderr.readline())
        return attach

    def interrupt(self, attach):
        attach.send_signal(signal.SIGINT)
        return self.finish(attach)

    def record_orders(self, program, pid, *orders, flags=()):
        attach = self.attach(pid, *flags)
        self.tell(program, *orders)
        self.interrupt(attach)
        return self.recording("app.heap")

    def build_plugin(self):
        return self.compile("live/plugin.c", "-shared", "-fPIC", output="plugin.so")


class RecordingTest(AttachCase):
    def test_each_attach_counts_exactly_its_own_time(self):
        for allocator in ((), ("-Wl,--no-as-needed", "-ljemalloc", "-Wl,-z,now")):
            program, pid = self.start_obedient(flags=allocator)
            self.tell(program, "apples 1")
            first = self.record_orders(program, pid, "apples 20", "free", "pears 300").json()
            self.assertEqual((first["totals"]["allocated"], first["totals"]["live"]), (320, 300))
            self.assertTrue(first["processes"][0]["attached"])
            self.assertIn("older blocks are unknown", first["notes"][0]["text"])
            self.assertIn("began in mid-run", self.refusal("check", "app.heap", "--max-peak", "1G"))
            self.assertIn("(attached, ", self.heapledger("diff", "app.heap", "app.heap").stdout)
            self.tell(program, "apples 4000")
            second = self.record_orders(program, pid, "free", "apples 50000")
            self.assertEqual([(stack[-1], size) for stack, size in second.folded("allocated")],
                             [("keep_apples", 50000)])
            self.assertNotIn("ledger", Path(f"/proc/{pid}/maps").read_text()
                             .replace("heapledger", ""))
            self.finish(program)

    def test_past_attaches_leave_no_more_and_more_behind(self):
        program, pid = self.start_obedient()
        sizes = []
        for _ in range(20):
            recording = self.record_orders(program, pid, "apples 20", "free")
            sizes.append(status(pid, "VmSize"))
        self.assertEqual(sizes[-5:], sizes[-1:] * 5)
        self.assertEqual(recording.json()["totals"]["allocated"], 20)
        self.finish(program)

    def test_a_library_loaded_later_is_covered_and_outlives_the_hooks(self):
        program, pid = self.start_obedient()
        order = f"plugin {self.build_plugin()}"
        self.assertEqual(self.record_orders(program, pid, order).under("plugin_make"), 7777)
        self.tell(program, order, "free")
        self.finish(program)

    def test_sampling_gives_estimates(self):
        program, pid = self.start_obedient()
        report = self.record_orders(program, pid, "apples 9000000", "churn 1000",
                                    flags=("--sample", "64K")).json()
        self.assertEqual(report["sampling"]["interval"], 65536)
        self.assertEqual(report["totals"]["live"], 9000000)

    def test_it_seals_when_the_program_exits_or_execs(self):
        program, pid = self.start_obedient()
        # Nobody waits for the program yet, so any kernel still has its status.
        for end, outcome in ((lambda: self.tell(program, "exec"), "called exec after"),
                             (program.stdin.close, "exited after")):
            attach = self.attach(pid)
            self.tell(program, "apples 20")
            end()
            self.assertIn(outcome, self.finish(attach))
            self.assertEqual(self.recording("app.heap").under("keep_apples"), 20)

    def test_a_libc_that_an_upgrade_has_replaced_still_serves(self):
        libc = re.search(r"/\S*/libc[.-]\S*", Path("/proc/self/maps").read_text())[0]
        copy = shutil.copy(libc, self.scratch / "libc.so.6")
        program, pid = self.start_obedient(env={"LD_LIBRARY_PATH": self.scratch})
        os.unlink(copy)
        self.assertEqual(self.record_orders(program, pid, "apples 20").under("keep_apples"), 20)

    def test_a_program_that_an_upgrade_has_replaced_keeps_its_names(self):
        program, pid = self.start_obedient()
        os.replace(self.build_plugin(), self.scratch / "obedient")
        attach = self.attach(pid)
        self.tell(program, "apples 20")
        self.assertIn("keep_apples", self.heapledger("report", pid).stdout)
        self.interrupt(attach)
        recording = self.recording("app.heap")
        self.assertEqual(recording.under("keep_apples"), 20)
        self.assertEqual(recording.json()["processes"][0]["executable"],
                         str(self.scratch / "obedient"))

    def test_it_outlasts_the_deletion_of_its_folder(self):
        program, pid = self.start_obedient()
        attach = self.attach(pid)
        self.tell(program, "apples 20")
        (self.scratch / "app.heap.d").rename(self.scratch / "gone")
        shutil.rmtree(self.scratch / "gone", ignore_errors=True)
        self.tell(program, "apples 300")
        self.interrupt(attach)
        self.assertEqual(self.recording("app.heap").under("keep_apples", "allocated"), 320)
        self.finish(program)

    def test_a_killed_attach_leaves_a_recording_and_can_be_taken_over(self):
        program, pid = self.start_obedient()
        for take_over in (("detach", pid), ("attach", pid, "--for", "0", "-o", "app.heap")):
            attach = self.attach(pid)
            self.assertRegex(self.refusal(*take_over), "already being recorded.*end that.* attach")
            attach.kill()
            attach.wait()
            self.tell(program, "apples 20")
            self.assertEqual(self.recording("app.heap.d").under("keep_apples"), 20)
            self.heapledger(*take_over)
            self.assertIn("not being recorded", self.refusal("snapshot", pid))
            shutil.rmtree(self.scratch / "app.heap.d", ignore_errors=True)
        self.finish(program)

    @is_root
    def test_it_reaches_another_user(self):
        program, pid = self.start_obedient()
        self.tell(program, f"become {NOBODY}")
        for size in (20, 300):
            recording = self.record_orders(program, pid, f"apples {size}")
            self.assertEqual(recording.under("keep_apples"), size)

    @is_root
    def test_it_reaches_into_a_container_and_leaves_nothing_there(self):
        if self.execute("unshare", "-mpf", "--mount-proc", "true", status=None).returncode:
            self.skipTest("namespaces are not allowed")
        script = (f'mount -t tmpfs -o noexec none /dev/shm && exec 9<"$0" && '
                  f'mount -t tmpfs none {BUILD} && mount -t tmpfs none /tmp && '
                  f'cp /proc/self/fd/9 /tmp/app && exec /tmp/app')
        program, inner = self.start_obedient("unshare", "-mpf", "--kill-child", "--mount-proc",
                                             "sh", "-c", script)
        self.assertEqual(inner, 1)
        pid = int(Path(f"/proc/{program.pid}/task/{program.pid}/children").read_text())
        for size in (20, 300):
            attach = self.attach(pid)
            self.tell(program, f"apples {size}")
            self.heapledger("snapshot", pid, "-o", "now.heap")
            self.assertRegex(self.heapledger("leaks", pid).stdout,
                             r"(?s)no leaks found.* keep_apples .*held by `blocks`")
            self.assertIn("is still running", self.interrupt(attach))
            for name in ("now.heap", "app.heap"):
                self.assertEqual(self.recording(name).under("keep_apples"), size)
        self.assertEqual(os.listdir(f"/proc/{pid}/root/tmp"), ["app"])
        self.assertEqual(os.listdir(f"/proc/{pid}/root/dev/shm"), [])


class SafetyTest(AttachCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="heapledger-test-")
        cls.addClassCleanup(folder.cleanup)
        vectors = ["-march=native"] if platform.machine() == "x86_64" else []
        cls.patient = build("gcc", PROGRAMS / "live/patient.c", ["-rdynamic", "-ldl", *vectors],
                            Path(folder.name) / "patient")
        cls.killer = build("gcc", PROGRAMS / "live/killer.c", ["-shared", "-fPIC", "-ldl"],
                           Path(folder.name) / "killer.so")

    def start_patient(self, state):
        patient = self.start(self.patient, state)
        self.assertEqual(patient.stdout.readline(), "ready\n")
        if state not in ("loop", "threads"):
            self.wait_until(lambda: status(patient.pid, "State")[0] == "S")
        return patient

    def test_the_borrowed_thread_notices_nothing(self):
        for state in ("read", "fgets", "scanf", "open", "poll", "epoll", "sleep", "sigwait",
                      "loop", "threads"):
            with self.subTest(state):
                patient = self.start_patient(state)
                for _ in range(CYCLES if state == "threads" else 2):
                    self.heapledger("attach", patient.pid, "--for", "5ms", "-q", "-o", "/dev/null")
                self.finish(patient)

    def test_it_reaches_cat(self):
        cat = self.start("cat")
        self.tell(cat, "before")
        self.heapledger("attach", cat.pid, "--for", "0", "-o", "/dev/null")
        self.assertEqual(cat.communicate("after\n", timeout=60), ("after\n", ""))

    def test_a_signal_waits_for_the_thread_and_then_interrupts_its_call(self):
        program = self.start(self.compile("live/signalled.c", "-rdynamic"))
        program.stdout.readline()
        self.wait_until(lambda: status(program.pid, "State")[0] == "S")
        self.heapledger("attach", program.pid, "-o", "/dev/null", status=None)
        self.finish(program)

    def test_it_gives_up_where_it_is_not_safe(self):
        self.build_plugin()
        for state, where in (("handler", "signal handler"), ("coroutine", "coroutine"),
                             ("allocator", "C library"), ("write", "cut short"),
                             ("deadlock", "dynamic loader"), ("full_main_stack", "small stack"),
                             ("guarded_stack", "small stack"), ("unguarded_stack", "small stack")):
            with self.subTest(state):
                patient = self.start_patient(state)
                errors = self.refusal("attach", patient.pid, "--timeout", "30ms", "-o", "app.heap")
                self.assertRegex(errors, f"no thread came to a safe point.*{where}")
                self.assertFalse(list(self.scratch.glob("app.heap*")))
                self.finish(patient)

    def attach_with_killer(self, patient, *flags, **settings):
        """Returns its standard error."""
        settings = {name: str(int(value)) for name, value in settings.items()}
        errors = self.heapledger("attach", patient.pid, "--for", "0", "-o", "app.heap", *flags,
                                 status=None, env={"LD_PRELOAD": self.killer, **settings}).stderr
        self.assertNotIn("preloaded", errors)
        return errors

    def test_the_thread_finds_its_own_way_back_whenever_heapledger_is_killed(self):
        for state in ("poll", "loop"):
            for step in itertools.count(1):
                patient = self.start_patient(state)
                errors = self.attach_with_killer(patient, KILL_AT=step)
                self.finish(patient)
                if errors:
                    break
            self.assertIn("attached to", errors)
            self.assertGreater(step, 15)

    def test_each_attach_may_find_what_a_killed_one_left(self):
        patient = self.start_patient("poll")
        for step in range(3, 40, 3):
            self.attach_with_killer(patient, KILL_AT=step)
        self.heapledger("attach", patient.pid, "--for", "0", "-o", "next.heap")
        self.finish(patient)

    def test_a_signal_on_its_way_outlives_heapledger(self):
        for step in range(3, 7):
            patient = self.start_patient("sleep")
            self.attach_with_killer(patient, KILL_AT=step, SEND_SIGNAL=signal.SIGIO)
            self.assertEqual(patient.wait(timeout=20), 0)

    def test_code_that_is_newer_than_the_list_of_libraries_is_no_safe_point(self):
        self.build_plugin()
        patient = self.start_patient("newcomer")
        self.assertIn("no thread came to a safe point", self.attach_with_killer(
            patient, "--timeout", "100ms", SEND_SIGNAL=signal.SIGUSR2))
        self.finish(patient)


class RefusalTest(AttachCase):
    def test_a_static_program(self):
        program, pid = self.start_obedient(flags=("-static",))
        self.assertIn("static", self.refusal("attach", pid, "--timeout", "50ms"))
        self.finish(program)

    def test_a_stopped_process_stays_stopped(self):
        program, pid = self.start_obedient()
        program.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: status(pid, "State")[0] == "T")
        self.assertIn("kill -CONT", self.refusal("attach", pid))
        self.assertEqual(status(pid, "State")[0], "T")

    def test_a_process_under_a_debugger_or_a_run(self):
        strace, pid = self.start_obedient("strace", "-o", "/dev/null")
        self.assertIn(f"traced by process {strace.pid}", self.refusal("attach", pid))
        self.finish(strace)
        run, pid = self.start_obedient(HEAPLEDGER, "run", "--")
        self.assertIn("already being recorded", self.refusal("attach", pid))
        self.finish(run)

    def test_no_such_process_and_no_recorder(self):
        self.assertIn("no such process", self.refusal("attach", 2**31 - 1))
        self.assertIn("no recorder", self.refusal("detach", self.start_obedient()[1]))

    @is_root
    def test_the_kernels_reasons(self):
        program, pid = self.start_obedient()
        with open(HEAPLEDGER, "rb") as tool:
            def as_nobody():
                return self.execute(f"/proc/self/fd/{tool.fileno()}", "attach", pid, status=2,
                                    user=NOBODY, group=NOBODY, pass_fds=[tool.fileno()],
                                    env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr
            self.assertIn("another user; use sudo", as_nobody())
            self.tell(program, f"become {NOBODY}", "hide")
            self.assertIn("not dumpable", as_nobody())

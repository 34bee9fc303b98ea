"""`run` starts the program as a shell would, and refuses clearly what it cannot record."""
import os
import resource
import shutil
import signal
import unittest

from support.harness import HEAPLEDGER, RECORDER, SANITIZED, Recording, TestCase


class Starting(TestCase):
    def same_as_untraced(self, *command, **options):
        expected = self.execute(*command, **options).stdout
        self.assertEqual(self.record(*command, **options).result.stdout, expected)
        return expected

    def test_the_status_is_the_programs(self):
        self.record("sh", "-c", "exit 7", status=7)
        killed = self.record("sh", "-c", "kill -KILL $$", status=137)
        self.assertIn("SIGKILL", killed.result.stderr)
        self.assertTrue(killed.json()["complete"])

    def test_the_default_name_has_the_programs_name_and_pid(self):
        pid = self.heapledger("/bin/sh", "-c", "echo $$").stdout.strip()
        self.assertEqual(os.listdir(self.scratch), [f"sh.{pid}.heap"])

    def test_options_stop_at_the_program(self):
        result = self.heapledger("run", "-q", "echo", "-o", "x", "--", "--wait")
        self.assertEqual((result.stdout, result.stderr), ("-o x -- --wait\n", ""))

    def test_signal_mask_and_dispositions_are_inherited(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        command = "grep", "^Sig[BI]", "/proc/self/status"
        glibcs_own = 1 << 32  # Signal 33, which no program can set, serves leak scans.
        untraced, recorded = (
            [int(line.split()[1], 16) & ~glibcs_own for line in result.stdout.splitlines()]
            for result in (self.execute(*command, preexec_fn=prepare),
                           self.record(*command, preexec_fn=prepare).result))
        self.assertEqual(recorded, untraced)
        self.assertEqual(recorded[0], 1 << signal.SIGUSR1 - 1)

    def test_descriptors_are_inherited_open_or_closed(self):
        def prepare():
            os.close(0)
            os.close(2)
        with open(os.devnull) as extra:
            self.same_as_untraced("ls", "/proc/self/fd", preexec_fn=prepare,
                                  pass_fds=[extra.fileno()])
        self.assertTrue(Recording(self, self.scratch / "test.heap").json()["complete"])

    def test_standard_input_reaches_the_program(self):
        self.assertEqual(self.record("cat", input="text").result.stdout, "text")

    def test_the_users_preloads_are_kept_after_the_recorder(self):
        result = self.record("printenv", "LD_PRELOAD", env={
            "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}).result
        self.assertEqual(result.stdout, f"{RECORDER.resolve()}:libm.so.6\n")

    def test_an_install_path_may_have_spaces_and_colons(self):
        for source, folder in (HEAPLEDGER, "bin"), (RECORDER, "lib"):
            (self.scratch / "a b:c" / folder).mkdir(parents=True)
            shutil.copy(source, self.scratch / "a b:c" / folder)
        result = self.execute(self.scratch / "a b:c/bin/heapledger", "sh", "-c",
                              "printenv LD_PRELOAD; true")
        self.assertIn("2 processes", result.stderr)
        self.assertFalse(os.path.lexists(result.stdout.strip()))

    def test_a_script_without_an_interpreter_line_goes_to_the_shell(self):
        (self.scratch / "script").write_text("echo $1\n")
        (self.scratch / "script").chmod(0o755)
        self.assertEqual(self.record("./script", "word").result.stdout, "word\n")

    def test_a_run_inside_a_run_gets_its_own_recording(self):
        outer = self.record(HEAPLEDGER, "-o", "inner.heap", self.compile("run/holder.c"))
        self.assertEqual(Recording(self, "inner.heap").under("main;hold"), 1000)
        self.assertEqual(outer.under("main;hold"), 0)

    def test_a_program_built_with_address_sanitizer_runs(self):
        program = self.compile("run/holder.c", "-fsanitize=address")
        self.assertEqual(self.record(program).under("main;hold"), 1000)

    def test_no_children_leaves_them_out(self):
        command = "sh", "-c", f"{self.compile('run/holder.c')}; true"
        self.assertEqual(self.record(*command).under("main;hold"), 1000)
        self.assertEqual(self.record(*command, flags=["--no-children"]).under("main;hold"), 0)

    def test_a_limit_on_file_size_only_makes_the_ledger_smaller(self):
        recording = self.record(self.compile("run/holder.c"), preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (4 << 20, 4 << 20)))
        self.assertEqual(recording.under("main;hold"), 1000)

    def test_a_limit_on_address_space_binds_heapledger_too(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))
        if SANITIZED:
            self.skipTest("AddressSanitizer needs terabytes of addresses")
        recording = self.record(self.compile("run/sawtooth.c"), 50, preexec_fn=limit)
        self.assertEqual(recording.json()["totals"]["allocations"], 150)

    def test_a_limit_on_data_leaves_heapledger_room_to_seal(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (60 << 20, 60 << 20))
        if SANITIZED:
            self.skipTest("AddressSanitizer needs terabytes of addresses")
        self.assertTrue(self.record("sleep", 0.4, preexec_fn=limit).json()["complete"])

    def test_the_timeline_ends_with_the_totals_and_hides_no_peak(self):
        report = self.record(self.compile("run/sawtooth.c"), 200).json()
        ticks, totals = report["timeline"], report["totals"]
        times = [tick["elapsed_ns"] for tick in ticks]
        self.assertEqual(times, sorted(set(times)))
        self.assertTrue(1 < len(ticks) <= 80)
        self.assertEqual((ticks[-1]["heap"], ticks[-1]["allocations"]), (totals["live"], 600))
        self.assertEqual(max(tick["heap_high"] for tick in ticks), totals["peak"])
        self.assertGreater(ticks[-1]["resident"], 0)

    def test_ten_times_the_run_is_not_twice_the_file(self):
        program = self.compile("run/sawtooth.c")
        short, long = (self.record(program, steps).path.stat().st_size for steps in (150, 1500))
        self.assertLess(long, 2 * short)


class LargeExit(TestCase):
    """The ledger is read before the process can be waited for."""

    def check(self, way, kept, *flags):
        unprivileged = ["setpriv", "--bounding-set=-sys_ptrace"] if os.getuid() == 0 else []
        self.execute(*unprivileged, HEAPLEDGER, "run", "-o", "test.heap", *flags,
                     self.compile("run/large_exit.c"), way, status=3)
        recording = Recording(self, self.scratch / "test.heap")
        report = recording.json()
        first = report["processes"][0]
        self.assertEqual((first["ending"], first["exit_status"]), ("exited", 3))
        self.assertTrue(report["complete"])
        self.assertEqual(recording.under("main;keep") + recording.under("leave_orphan;keep"), kept)

    def test_the_recording_is_whole(self):
        self.check("plain", 1000)

    def test_a_status_that_proc_hides_is_still_right(self):
        self.check("hidden", 1000)

    def test_an_orphan_that_only_then_allocates_is_recorded(self):
        self.check("orphan", 1077, "--wait")


class Refusing(TestCase):
    def refused(self, status, words, *arguments, **options):
        """One line names the cause, the program does not run, and no file changes."""
        (self.scratch / "old.heap").write_text("old")
        before = sorted(os.listdir(self.scratch))
        result = self.heapledger("run", "-o", "old.heap", *arguments, status=status, **options)
        self.assertIn(words, result.stderr)
        self.assertEqual((result.stdout, result.stderr.count("\n")), ("", 1), result.stderr)
        self.assertEqual(sorted(os.listdir(self.scratch)), before)
        self.assertEqual((self.scratch / "old.heap").read_text(), "old")

    def executable(self, content):
        path = self.scratch / "program"
        path.write_bytes(content)
        path.chmod(0o755)
        return path

    def test_bad_arguments(self):
        self.refused(125, "needs a program")
        self.refused(125, "unknown option --fast", "--fast", "echo")

    def test_a_missing_program(self):
        self.refused(127, "absent: command not found", "absent")
        self.refused(127, "./absent: not found", "./absent")
        self.refused(127, "its interpreter /absent not found", self.executable(b"#!/absent\n"))
        self.refused(127, "CRLF", self.executable(b"#!/bin/sh\r\n"))
        self.refused(127, "write ./program", "program")

    def test_a_file_that_cannot_be_run(self):
        self.refused(126, "Permission denied", "./old.heap")
        self.refused(126, "Is a directory", "/tmp")
        self.refused(126, "Exec format error", self.executable(b"\0binary"))
        self.refused(126, "Too many levels", self.executable(b"#!./program\n"))

    def test_an_unwritable_output(self):
        os.mkfifo(self.scratch / "pipe")
        for output, words in [("absent/x.heap", "No such file"), (".", "it is a directory"),
                              ("pipe", "not a regular file"), ("/proc/x.heap", "cannot write"),
                              ("-", "needs a file name")]:
            self.refused(125, words, "-o", output, "echo")
        self.refused(125, "absent: cannot keep the ledger", "--ledger-dir", "absent", "echo")
        self.refused(125, "ulimit -f", "echo", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (1024, 1024)))

    def test_only_a_default_output_is_told_of_the_option(self):
        """heapledger_snapshot() reports through the command, and its caller has no options."""
        (self.scratch / "taken").mkdir()
        self.refused(125, "it is a directory; choose another place\n", "-o", "taken", "echo")
        script = 'cd taken; rmdir ../taken; exec "$0" run echo'
        self.assertIn("; choose another place with -o\n",
                      self.execute("sh", "-c", script, HEAPLEDGER, status=125).stderr)

    def test_a_32_bit_program(self):
        header = b"\x7fELF\1\1\1".ljust(16, b"\0") + b"\2\0\3\0\1\0\0\0"
        self.refused(125, "32-bit", self.executable(header.ljust(64, b"\0")))

    def test_setuid_to_oneself_is_no_obstacle(self):
        program = self.compile("run/holder.c")
        program.chmod(0o4755)
        self.assertEqual(self.record(program).under("main;hold"), 1000)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_a_setuid_program(self):
        program = self.compile("run/holder.c")
        os.chown(program, 65534, 65534)
        program.chmod(0o4755)
        if "NoNewPrivs:\t1" in self.execute("cat", "/proc/self/status").stdout or \
                os.statvfs(program).f_flag & os.ST_NOSUID:
            self.skipTest("setuid has no effect here")
        self.refused(125, "is setuid", program)

    def test_a_program_that_fails_to_load_replaces_nothing(self):
        library = self.compile("run/sawtooth.c", "-shared", "-fPIC", output="libgone.so")
        program = self.compile("run/holder.c", "-Wl,--no-as-needed", library)
        library.unlink()
        (self.scratch / "test.heap").write_text("old")
        recording = self.record(program, status=127)
        self.assertIn("nothing was recorded", recording.result.stderr)
        self.assertEqual(recording.path.read_text(), "old")
        self.assertFalse((self.scratch / "test.heap.d").exists())


class Saving(TestCase):
    def test_the_null_device_gets_a_summary_and_no_file(self):
        (self.scratch / "null").symlink_to(os.devnull)
        result = self.heapledger("-o", "null", "sh", "-c", "echo $HEAPLEDGER_OUTPUT")
        self.assertIn("peak", result.stderr)
        self.assertNotIn("Saved", result.stderr)
        self.assertTrue((self.scratch / "null").is_char_device())
        self.assertFalse(os.path.exists(result.stdout.strip() + ".d"))

    def test_a_link_leads_to_the_file_that_is_replaced(self):
        (self.scratch / "real.heap").write_text("old")
        (self.scratch / "test.heap").symlink_to("real.heap")
        self.assertTrue(self.record("true").path.is_symlink())
        self.assertTrue(Recording(self, "real.heap").json()["complete"])

    def test_the_folder_stays_if_sealing_fails(self):
        program = self.compile("run/holder.c")
        result = self.record("sh", "-c", f"mkdir test.heap; {program}", status=125).result
        self.assertIn("the recording stays in", result.stderr)
        self.assertEqual(Recording(self, "test.heap.d").under("main;hold"), 1000)

    def test_a_ledger_that_was_cut_short_replaces_nothing(self):
        (self.scratch / "test.heap").write_text("old")
        program = self.compile("run/truncate.c", "-static", "-s")
        recording = self.record("env", program, "test.heap.d/ledger", status=125)
        self.assertIn("cut short", recording.result.stderr)
        self.assertEqual(recording.path.read_text(), "old")

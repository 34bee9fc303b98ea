"""While the program runs: signals, the terminal, killing, descendants and the folder."""
import contextlib
import fcntl
import os
import re
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

from support.harness import HEAPLEDGER, RECORDER, Recording, TestCase

PATIENCE = 30


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


class HolderTest(TestCase):
    """Drives run/holder.c, which answers each order with its pid."""

    def setUp(self):
        super().setUp()
        self.program = self.compile("run/holder.c")
        self.sealed = Recording(self, self.scratch / "test.heap")
        self.folder = Recording(self, self.scratch / "test.heap.d")
        signal.signal(signal.SIGALRM, lambda *_: self.fail("no answer"))
        signal.alarm(2 * PATIENCE)
        self.addCleanup(signal.alarm, 0)

    def spawn(self, *command, env=None, **options):
        options = {"stdin": subprocess.PIPE, "start_new_session": True, **options}
        self.child = subprocess.Popen(
            command, cwd=self.scratch, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            env={**os.environ, "DEBUGINFOD_URLS": "", **(env or {})}, **options)
        self.addCleanup(self.stop, self.child)
        self.pid = self.answer()

    def start(self, *flags, **options):
        self.spawn(HEAPLEDGER, "run", "-o", "test.heap", *flags, self.program, **options)

    def stop(self, child):
        with child, contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)

    def answer(self):
        return int(self.child.stdout.readline())

    def send(self, order):
        self.child.stdin.write(order)
        self.child.stdin.flush()

    def order(self, order):
        self.send(order)
        return self.answer()

    def eventually(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def kill_both(self):
        os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
        self.eventually(lambda: state(self.pid) == "Z")


class Signals(HolderTest):
    def test_a_signal_sent_to_heapledger_reaches_the_program(self):
        self.start()
        self.child.send_signal(signal.SIGUSR1)
        self.assertEqual(self.answer(), signal.SIGUSR1)
        self.child.terminate()
        self.assertEqual(self.child.wait(), 128 + signal.SIGTERM)
        self.assertEqual(self.sealed.under("main;hold"), 1000)

    def assert_no_signal_is_on_its_way(self):
        """Lower numbers are forwarded first, so this one would come after it."""
        self.child.send_signal(signal.SIGUSR2)
        self.assertEqual(self.answer(), signal.SIGUSR2)

    def test_the_programs_signal_to_its_group_does_not_come_back(self):
        self.start()
        self.assertEqual((self.order("g"), self.answer()), (signal.SIGUSR1, self.pid))
        self.assert_no_signal_is_on_its_way()

    def start_as_foreground_job(self):
        """The session's leader plays the shell, without which a job cannot be stopped."""
        self.keyboard, terminal = os.openpty()
        self.addCleanup(os.close, self.keyboard)

        def become_job():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            if job := os.fork():
                os.closerange(1, 256)
                os._exit(os.waitstatus_to_exitcode(os.waitpid(job, 0)[1]))
            os.setpgid(0, 0)
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            os.tcsetpgrp(0, os.getpid())

        self.start(stdin=terminal, preexec_fn=become_job)
        os.close(terminal)
        self.job = os.getpgid(self.pid)

    def quit_job(self):
        os.write(self.keyboard, b"q\n")
        self.assertEqual(self.child.wait(), 0)

    def test_ctrl_c_reaches_the_program_once(self):
        self.start_as_foreground_job()
        os.write(self.keyboard, b"\x03")
        self.assertEqual(self.answer(), signal.SIGINT)
        os.kill(self.job, signal.SIGUSR2)
        self.assertEqual(self.answer(), signal.SIGUSR2)
        self.quit_job()

    def test_the_whole_job_stops_and_continues(self):
        self.start_as_foreground_job()
        for keys in b"\x1a", b"z\n", b"\x1a":
            os.write(self.keyboard, keys)
            self.eventually(lambda: state(self.job) == state(self.pid) == "T")
            os.killpg(self.job, signal.SIGCONT)
        self.quit_job()

    def test_a_program_stopped_on_its_own_does_not_stop_heapledger(self):
        self.start()
        os.kill(self.pid, signal.SIGSTOP)
        self.eventually(lambda: state(self.pid) == "T")
        os.kill(self.pid, signal.SIGKILL)
        self.assertEqual(self.child.wait(), 137)

    def test_a_pipe_ends_when_the_program_closes_it(self):
        self.spawn(HEAPLEDGER, "-o", "test.heap", "sh", "-c", "echo $$; exec >&-; read line")
        self.assertEqual(self.child.stdout.read(), "")
        self.assertIsNone(self.child.poll())


class Folder(HolderTest):
    def test_a_running_program_can_be_read_and_is_private(self):
        self.start()
        self.assertEqual(self.folder.under("main;hold"), 1000)
        self.assertIn("running", self.folder.report())
        self.assertEqual(self.folder.path.stat().st_mode & 0o777, 0o700)
        self.assertEqual((self.folder.path / "ledger").stat().st_mode & 0o777, 0o600)

    def test_killing_both_loses_nothing(self):
        self.start()
        self.order("a")
        self.kill_both()
        self.assertEqual(self.sealed.under("hold"), 1500)
        self.assertTrue(self.folder.json()["complete"])
        self.assertNotIn("running", self.folder.report())

    def test_the_program_outlives_heapledger(self):
        self.start()
        self.child.kill()
        self.child.wait()
        self.assertEqual(self.order("a"), self.pid)
        self.assertEqual(self.folder.under("hold"), 1500)

    def test_what_follows_heapledgers_death_stays_off_the_timeline(self):
        self.start()
        self.eventually(lambda: "Nothing keeps growing" in self.folder.report("--growth"))
        self.assertEqual(self.folder.json()["notes"], [])
        self.child.kill()
        self.child.wait()
        self.order("a")
        self.eventually(lambda: "totals include what came later" in self.folder.report())
        self.assertEqual(self.folder.under("hold"), 1500)
        self.assertEqual(self.folder.under("hold", "live", "--from", "0"), 1000)
        self.assertEqual(self.folder.under("hold", "allocated", "--from", "0"), 1000)
        self.assertIn("the timeline's end", self.heapledger(
            "report", self.folder.path, "--from", "1h", status=2).stderr)
        totals = self.folder.json()["totals"]
        sizes = re.findall(r"mem_heap_B=(\d+)", self.folder.report("--format", "massif"))
        self.assertEqual(sizes[-2:], [str(totals["peak"]), str(totals["live"])])
        self.kill_both()
        self.assertRegex(self.folder.report(), r"(?s)ended after at least .*If the program ran on")

    def test_a_file_beside_an_unsealed_run_is_called_out_of_date(self):
        self.record(self.program)
        judge = ("check", "test.heap", "--max-peak", "1G")
        self.assertEqual(self.heapledger(*judge).stderr, "")
        self.start()
        self.assertIn("out of date: test.heap.d holds", self.heapledger(*judge).stderr)

    def test_a_leftover_folder_is_set_aside(self):
        self.start()
        self.order("a")
        self.kill_both()
        self.assertIn("test.heap.1.d", self.record(self.program).result.stderr)
        self.assertEqual(self.sealed.under("hold"), 1000)
        self.assertEqual(Recording(self, "test.heap.1.d").under("hold"), 1500)

    def test_an_output_in_use_is_refused_even_without_its_supervisor(self):
        self.start()
        self.assertIn("still recording", self.record("true", status=125).result.stderr)
        self.child.kill()
        self.child.wait()
        self.assertIn("still recording", self.record("true", status=125).result.stderr)
        self.assertEqual(self.folder.under("hold"), 1000)

    def test_preloading_alone_gives_a_readable_folder(self):
        self.spawn(self.program,
                   env={"LD_PRELOAD": str(RECORDER), "HEAPLEDGER_OUTPUT": str(self.sealed.path)})
        self.assertIn("running", self.folder.report())
        self.kill_both()
        self.assertNotIn("running", self.folder.report())
        self.assertEqual(self.folder.under("main;hold"), 1000)

    def start_with_ledger_elsewhere(self):
        elsewhere = self.scratch / "elsewhere"
        elsewhere.mkdir()
        self.start("--ledger-dir", elsewhere)
        self.assertIn(elsewhere, (self.folder.path / "ledger").resolve().parents)
        return elsewhere

    def test_a_ledger_elsewhere_is_cleared_away(self):
        elsewhere = self.start_with_ledger_elsewhere()
        self.send("q")
        self.assertEqual(self.child.wait(), 0)
        self.assertEqual(self.sealed.under("hold"), 1000)
        self.assertEqual((os.listdir(elsewhere), self.folder.path.exists()), ([], False))

    def test_a_checkpoint_outlives_a_ledger_elsewhere(self):
        elsewhere = self.start_with_ledger_elsewhere()
        checkpoint = self.folder.path / "checkpoint"
        checkpoint.unlink(missing_ok=True)
        self.eventually(checkpoint.exists)
        self.kill_both()
        self.assertTrue(self.folder.json()["complete"])
        shutil.rmtree(elsewhere)
        self.assertEqual(self.folder.under("hold"), 1000)
        self.assertFalse(self.folder.json()["complete"])


class Descendants(HolderTest):
    def test_a_daemon_gets_a_snapshot_and_is_followed_to_its_end(self):
        self.start()
        self.order("d")
        self.assertEqual(self.child.wait(), 0)
        self.assertEqual(self.sealed.under("hold"), 1000)
        self.order("a")
        self.send("q")
        self.assertIn("snapshot", self.child.stderr.read())
        self.eventually(lambda: not self.folder.path.exists())
        self.assertEqual(self.sealed.under("hold"), 1500)
        self.assertNotIn("running", self.sealed.report())

    def test_a_descendant_that_has_no_image_yet_is_followed_too(self):
        script = f"exec 3<&0; echo $$; (read line <&3; exec {self.program} <&3) &"
        self.spawn(HEAPLEDGER, "-o", "test.heap", "sh", "-c", script)
        self.assertEqual(self.child.wait(), 0)
        self.order("\n")
        self.send("q")
        self.eventually(lambda: not self.folder.path.exists())
        self.assertEqual(self.sealed.under("hold"), 1000)

    def test_wait_waits_for_the_daemon(self):
        self.start("--wait")
        self.order("d")
        self.eventually(lambda: not os.path.exists(f"/proc/{self.pid}"))
        self.order("a")
        self.send("q")
        self.assertEqual(self.child.wait(), 0)
        self.assertEqual(self.sealed.under("hold"), 1500)
        self.assertFalse(self.folder.path.exists())

    def test_children_of_the_shell_that_execs_heapledger_are_not_waited_for(self):
        script = f"sleep 100 & exec {HEAPLEDGER} --wait -o test.heap sh -c 'echo $$'"
        self.spawn("sh", "-c", script)
        self.assertEqual(self.child.wait(), 0)
        self.assertFalse(self.folder.path.exists())

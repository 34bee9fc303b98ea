"""A signal arrives once, whether it is sent to heapledger or to its process group."""
import contextlib
import os
import signal
from pathlib import Path

from support import live
from support.harness import HEAPLEDGER

LAST = signal.SIGRTMAX  # Lower numbers are passed on first.


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


class RelayTest(live.TestCase):
    def listen(self, *arguments):
        self.job = self.start(HEAPLEDGER, "-q", "-o", "test.heap",
                              self.compile("relay/listener.c"), *arguments, start_new_session=True)
        self.pid, has_child = map(int, self.job.stdout.readline().split())
        self.addCleanup(self.end_program)
        self.assertFalse(has_child)
        self.relay = self.job.pid
        self.witness, = set(children(self.relay)) - {self.pid}

    def end_program(self):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def assert_arrives(self, *numbers):
        """And nothing else, since that would come before the last one."""
        self.assertEqual([int(self.job.stdout.readline()) for _ in numbers], list(numbers))
        os.kill(self.relay, LAST)
        self.assertEqual(int(self.job.stdout.readline()), LAST)

    def check_both_ways(self):
        for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGRTMIN:
            for send in os.killpg, os.kill, os.killpg, os.killpg, os.kill:
                send(self.relay, number)
                self.assert_arrives(number)

    def test_a_signal_to_the_group_or_to_heapledger_arrives_once(self):
        self.listen()
        self.check_both_ways()

    def test_a_program_that_has_left_the_group_gets_each_once(self):
        self.listen("leave")
        self.check_both_ways()

    def test_real_time_signals_keep_their_count(self):
        self.listen()
        for send in [os.killpg, os.kill, os.killpg] * 20:
            send(self.relay, signal.SIGRTMIN)
        self.assert_arrives(*[signal.SIGRTMIN] * 60)

    def test_another_senders_signal_to_the_children_swallows_none(self):
        self.listen()
        self.execute("sh", "-c", f"kill -TERM {self.pid} {self.witness}")
        self.assert_arrives(signal.SIGTERM)
        os.kill(self.relay, signal.SIGTERM)
        self.assert_arrives(signal.SIGTERM)

    def test_signals_pass_after_the_group_was_stopped_and_the_witness_left_so(self):
        self.listen()
        os.killpg(self.relay, signal.SIGSTOP)
        self.wait_until(lambda: {state(self.relay), state(self.pid), state(self.witness)} == {"T"})
        os.kill(self.pid, signal.SIGCONT)
        os.kill(self.relay, signal.SIGCONT)
        self.check_both_ways()

    def test_signals_to_heapledger_pass_without_the_witness(self):
        self.listen()
        os.kill(self.witness, signal.SIGKILL)
        os.kill(self.relay, signal.SIGTERM)
        self.assert_arrives(signal.SIGTERM)

    def test_the_witness_is_not_found_by_heapledgers_name(self):
        self.listen()
        os.kill(self.relay, signal.SIGTERM)
        self.assert_arrives(signal.SIGTERM)
        for name in "comm", "cmdline":
            text = Path(f"/proc/{self.witness}/{name}").read_text()
            self.assertEqual(text.strip("\0\n"), "signal-witness")

    def test_the_witness_ends_with_heapledger(self):
        self.listen()
        os.kill(self.pid, signal.SIGPWR)
        self.assertEqual(self.job.wait(), 0)
        self.assertIsNone(state(self.witness))
        self.listen()
        self.job.kill()
        self.wait_until(lambda: state(self.witness) in (None, "Z"))
        self.assertIn(state(self.pid), "RS")

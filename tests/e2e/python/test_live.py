"""Attaching to an interpreter, and scanning one while it runs."""
import json
import signal

from support import python_harness
from support.harness import HEAPLEDGER
from support.python_harness import PYTHON

OBEDIENT = """
import os, sys, threading, _tracemalloc
kept = [None] * 100
def keep(size=67):
    for i in range(100):
        kept[i] = b"x" * size  # kept
def churn():
    while not done:
        eval("[str(i) * 300 for i in range(50)]")
done = False
print(os.getpid(), flush=True)
for order in sys.stdin:
    exec(order)
    print(flush=True)
done = True
"""


class Live(python_harness.TestCase):
    def start_python(self, *prefix):
        process = self.start(*prefix, PYTHON, "-S", self.script(OBEDIENT))
        return process, int(process.stdout.readline())

    def attach(self, process, *orders):
        attach = self.start(HEAPLEDGER, "attach", process.pid, "-o", "app.heap")
        self.assertIn("attached to", attach.stderr.readline())
        self.tell(process, *orders)
        attach.send_signal(signal.SIGINT)
        self.finish(attach)
        report = self.own_stacks(self.recording("app.heap"))
        self.assert_complete(report)
        return self.kept(report)

    def test_each_attach_names_lines_while_threads_are_busy(self):
        process, _ = self.start_python()
        self.tell(process, "[threading.Thread(target=churn).start() for _ in range(2)]")
        for _ in range(3):
            self.assertEqual(self.attach(process, "keep()", "keep()"), [10000])
        self.finish(process)

    def test_tracemalloc_may_start_and_stop_on_either_side_of_an_attach(self):
        process, _ = self.start_python()
        start, stop = "_tracemalloc.start()", "_tracemalloc.stop()"
        self.tell(process, start)
        self.assertEqual(self.attach(process, stop, "keep()", start), [10000])
        self.tell(process, "keep()", "assert _tracemalloc.get_traced_memory()[0] >= 10000", stop)
        self.assertEqual(self.attach(process, "keep()"), [10000])
        self.finish(process)

    def test_a_running_interpreter_has_no_false_leaks(self):
        run, pid = self.start_python(HEAPLEDGER, "run", "-q", "--leaks", "-o", "app.heap")
        self.tell(run, "keep()", "import json, re; cycle = []; cycle.append(cycle); del cycle")
        leaks = json.loads(self.heapledger("leaks", pid, "--format", "json").stdout)["leaks"]
        self.assertEqual((leaks["complete"], leaks["direct"]["bytes"]), (True, 0))
        self.finish(run)

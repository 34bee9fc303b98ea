"""The ways in which an interpreter is set up and used."""
import json

from support import python_harness
from support.python_harness import PYTHON

# Small objects and large ones, which pymalloc passes on to malloc.
KEEP = """
import os, sys
kept = [None] * 200
def keep(start=0, small=67, large=9967):
    for i in range(start, start + 50):
        kept[i] = b"x" * small  # kept
        kept[i + 50] = b"x" * large  # kept
"""
ONCE = [50 * 100, 50 * 10000]
TWICE = [2 * size for size in ONCE]


class Interpreter(python_harness.TestCase):
    def play(self, text, *command, flags=(), figure="live", **options):
        job = self.script(f"{KEEP}{text}\nos._exit(0)")
        self.last = self.record(*(command or [PYTHON, "-S"]), job, flags=["-q", *flags], **options)
        report = self.own_stacks(self.last, figure)
        self.assert_complete(report)
        return self.kept(report, figure)

    def test_each_block_counts_once_under_any_allocator(self):
        for allocator in "pymalloc", "malloc", "debug", "malloc_debug":
            with self.subTest(allocator):
                self.assertEqual(self.play("keep()\nkeep()", env={"PYTHONMALLOC": allocator}), ONCE)
                report = self.own_stacks(self.last, "allocated")
                self.assertEqual(self.kept(report, "allocated"), TWICE)

    def test_a_descendant_in_a_venv_in_development_mode(self):
        self.execute(PYTHON, "-m", "venv", "--without-pip", "venv")
        self.assertEqual(
            self.play("keep()", "sh", "-c", 'venv/bin/python -X dev "$0"; exit $?'), ONCE)

    def test_a_forked_worker_counts_its_own(self):
        self.assertEqual(self.play("keep()\nif os.fork():\n    os.wait()\nelse:\n    keep(100)",
                                   figure="allocated"), TWICE)

    def test_tracemalloc_may_come_and_go(self):
        text = "import _tracemalloc as t\nt.stop()\nkeep()\nt.start()\nkeep()\nt.stop()\nkeep(100)"
        live = self.play(text, PYTHON, "-S", "-X", "tracemalloc")
        # Some versions of tracemalloc leak a few bytes for each line.
        self.assertEqual([size - size % 100 for size in live], TWICE)

    def test_a_subinterpreter_has_its_own_lines(self):
        module = "_interpreters" if python_harness.version() >= (3, 13) else "_xxsubinterpreters"
        text = f"""if __name__ == "__main__" and "inner" not in globals():
    import {module} as interpreters
    one = interpreters.create()
    again = "inner = 1; exec(compile(open('job.py').read(), 'job.py', 'exec'))"
    interpreters.run_string(one, again)
    os._exit(1)
keep()"""
        self.assertEqual(self.play(text), ONCE)

    def test_c_that_allocates_without_the_gil_has_its_callers_line(self):
        text = """import ctypes, threading
malloc = ctypes.CDLL(None).malloc
def call():
    for _ in range(500):
        malloc(100000)  # kept
threads = [threading.Thread(target=call) for _ in range(3)]
[t.start() for t in threads]
[t.join() for t in threads]"""
        self.assertEqual(self.play(text)[2] // 100000, 1500)

    def test_daemon_threads_may_allocate_while_it_finalizes(self):
        """They never ask for the GIL again, at which some versions crash by themselves."""
        library = self.compile("python/churn.c", "-shared", "-fPIC")
        job = self.script(f"""
            import ctypes, threading, time
            def call():
                ctypes.CDLL("{library}").churn()  # kept
            for _ in range(2):
                threading.Thread(target=call, daemon=True).start()
            time.sleep(0.1)""")
        report = self.own_stacks(self.record(PYTHON, "-S", job, flags=["-q"]), "allocations")
        self.assert_complete(report)
        self.assertGreater(self.kept(report, "allocations")[0], 0)

    def test_greenlets_have_their_own_stacks(self):
        if self.execute(PYTHON, "-c", "import greenlet", status=None).returncode:
            self.skipTest("this interpreter has no greenlet")
        text = """from greenlet import greenlet, getcurrent
main = getcurrent()
def work(start, depth):
    if depth:
        return list(map(work, [start], [depth - 1]))
    for _ in range(20):
        keep(start)
        main.switch()
workers = [greenlet(lambda: work(0, 3)), greenlet(lambda: work(100, 9))]
for _ in range(20):
    [worker.switch() for worker in workers]"""
        self.assertEqual(self.play(text, PYTHON), TWICE)

    def test_events_add_up_to_the_figures(self):
        self.assertEqual(self.play("keep()\nkeep()", flags=["--events"]), ONCE)
        live = {}
        listing = self.heapledger("events", self.last.path, "--format", "json").stdout
        for event in json.loads(listing)["events"]:
            if event["kind"] in ("free", "reallocate") and int(event["block"], 16):
                del live[event.get("old_block", event["block"])]
            if event["kind"] in ("allocate", "reallocate"):
                self.assertNotIn(event["block"], live)
                live[event["block"]] = event["size"]
        self.assertEqual(sum(live.values()), self.last.json()["totals"]["live"])

    def test_events_name_the_scripts_lines(self):
        self.play("keep()", flags=["--events"])
        listing = json.loads(self.heapledger("events", self.last.path, "--format", "json",
                                             "--min-size=10000", "--max-size=10000").stdout)
        lines = [[frame["line"] for frame in listing["stacks"][str(event["stack"])]
                  if (frame["file"] or "").endswith("job.py")] for event in listing["events"]]
        self.assertEqual(lines, 50 * [[7, 8]])

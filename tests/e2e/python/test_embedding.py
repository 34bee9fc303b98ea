"""CPython as a library of another program."""
import sys

from support import harness, python_harness
from support.python_harness import setting

COUNT, SIZE = 20000, 200 + sys.getsizeof(b"")


def job(name):
    """Allocates small objects on line 2 of NAME.py."""
    source = f"for i in [200] * {COUNT}:\n    kept = b'x' * i"
    return f"exec(compile({source!r}, '{name}.py', 'exec'))"


class Embedding(python_harness.TestCase):
    def setUp(self):
        super().setUp()
        self.library = python_harness.library()
        self.settings = {"PYTHONHOME": setting("prefix")}

    def play(self, *steps, linking=(), flags=(), env=None):
        host = self.compile("python/host.c", "-ldl", *linking)
        recording = self.record(host, self.library, *steps, flags=["-q", *flags],
                                env={**self.settings, **(env or {})})
        report = self.own_stacks(recording, "allocated", "turn?.py")
        self.assert_complete(report)
        sums = python_harness.by_line(report, "allocated")
        return [sums[f"turn{i}.py", 2] / (COUNT * SIZE) for i in (1, 2)]

    def assert_near_one(self, shares, delta):
        for share in shares:
            self.assertAlmostEqual(share, 1, delta=delta)

    def test_a_linked_interpreter_may_start_again(self):
        linking = "-Wl,--no-as-needed", self.library, f"-Wl,-rpath,{self.library.parent}"
        steps = "start", job("turn1"), "finalize", "start", job("turn2"), "finalize"
        for env in {}, {"PYTHONMALLOC": "pymalloc"}:
            self.assert_near_one(self.play(*steps, linking=linking, env=env), 0.001)

    def test_an_opened_interpreter_may_be_closed_and_opened_again(self):
        self.assert_near_one(self.play("open", "start", job("turn1"), "finalize", "close",
                                       "open", "start", job("turn2"), "finalize", "close"), 0.001)

    def test_sampling_finds_an_opened_interpreter_and_has_no_bias(self):
        """Over 1,100 samples are expected of each, so this is six standard deviations."""
        self.assert_near_one(self.play("open", "start", job("turn1"), "finalize", "start",
                                       job("turn2"), flags=["--sample=4K"]), 0.18)

    def test_a_pause_does_not_hide_an_opened_interpreter(self):
        host = self.compile("python/host.c", "-ldl")
        run = self.start(harness.HEAPLEDGER, "run", "-q", "--paused", "-o", "app.heap",
                         host, self.library, "open", "start", job("turn1"),
                         "import os; print(os.getpid(), flush=True); input()", job("turn2"),
                         env=self.settings)
        self.heapledger("start", run.stdout.readline().strip())
        run.stdin.write("\n")
        self.finish(run)
        report = self.own_stacks(self.recording("app.heap"), "allocated", "turn?.py")
        sums = python_harness.by_line(report, "allocated")
        self.assertEqual(sums["turn1.py", 2], 0)
        self.assertAlmostEqual(sums["turn2.py", 2] / (COUNT * SIZE), 1, delta=0.001)

    def test_an_unknown_version_gets_native_stacks_and_a_note(self):
        recording = self.record(self.compile("python/future.c", "-rdynamic"))
        self.assertEqual(recording.under("main"), 1234)
        self.assertIn("Python 3.99 is unknown", recording.result.stderr)

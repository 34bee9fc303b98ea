"""Short of memory or disk, heapledger says so, and harms neither the program nor an old file."""
import os
import resource
import signal
import subprocess
import unittest

from support.harness import HEAPLEDGER, SANITIZED, Recording, TestCase


@unittest.skipIf(SANITIZED, "the sanitizer has its own malloc")
class OutOfMemory(TestCase):
    def setUp(self):
        super().setUp()
        self.scarce = {"LD_PRELOAD": str(self.compile("storage/scarce.c", "-shared", "-fPIC"))}
        self.program = self.compile("run/holder.c")

    def test_each_output_is_whole_or_as_it_was(self):
        path = self.record(self.program, flags=["--leaks", "--events"]).path
        output = self.scratch / "output"
        formats = "text", "json", "folded", "html", "pprof", "massif"
        for command in (*(("report", path, "--format", name) for name in formats),
                        ("diff", path, path), ("leaks", path), ("events", path)):
            self.heapledger(*command, "-o", output)
            whole, request, refusals = output.read_bytes(), 20, 0
            while True:
                output.write_bytes(b"old")
                result = self.heapledger(*command, "-o", output, status=None,
                                         env={**self.scarce, "SCARCE_FROM": str(request)})
                if result.returncode == 0:
                    break
                with self.subTest(command=command, request=request):
                    self.assertEqual(result.returncode, 2)
                    self.assertIn(output.read_bytes(), (b"old", whole))
                    self.assertIn("memory", result.stderr)
                request, refusals = request * 3 // 2, refusals + 1
            self.assertGreater(refusals, 2)
            self.assertEqual(output.read_bytes(), whole)
        self.assertFalse(list(self.scratch.glob(".*")))

    def test_the_program_runs_on_gets_its_signals_and_is_recorded(self):
        (self.scratch / "test.heap").write_text("old")
        script = f"trap '{self.program}; exit' TERM; touch short; while :; do sleep 0.02; done"
        with subprocess.Popen([HEAPLEDGER, "-o", "test.heap", "sh", "-c", script], cwd=self.scratch,
                              env={**os.environ, **self.scarce, "SCARCE_WHEN": "short"}, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            self.assertTrue(any("the program runs on" in line for line in run.stderr))
            run.send_signal(signal.SIGTERM)
            self.assertRegex(run.stderr.read(), r"out of memory; .* stays in \S*test\.heap\.d")
        self.assertEqual(run.returncode, 125)
        self.assertEqual((self.scratch / "test.heap").read_text(), "old")
        self.assertEqual(Recording(self, "test.heap.d").under("main;hold"), 1000)


class Replacing(TestCase):
    def setUp(self):
        super().setUp()
        self.recording = self.record("true")
        self.old = self.scratch / "old.html"
        self.old.write_text("old")

    def test_a_report_that_does_not_fit_replaces_nothing(self):
        def shrink_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        result = self.heapledger("report", self.recording.path, "-o", self.old, status=2,
                                 preexec_fn=shrink_disk)
        self.assertIn("old.html: cannot write", result.stderr)
        self.assertEqual(self.old.read_text(), "old")
        self.assertEqual(sorted(os.listdir(self.scratch)), ["old.html", "test.heap"])

    def test_a_replaced_report_keeps_its_mode_and_its_link(self):
        self.old.chmod(0o640)
        (self.scratch / "link.html").symlink_to("old.html")
        self.recording.report("-o", "link.html")
        self.assertIn("<html", self.old.read_text())
        self.assertEqual(self.old.stat().st_mode & 0o777, 0o640)

"""Builds and records tests/programs/recorder in ways that a subclass can move to another CPU."""
import functools
import os
import re
import tempfile
from pathlib import Path

from support import harness

BUILT = tempfile.TemporaryDirectory(prefix="heapledger-programs-")


@functools.lru_cache(maxsize=None)
def build_once(compiler, source, flags, output):
    """Every call stays a call."""
    return harness.build(compiler, harness.PROGRAMS / "recorder" / source,
                         ["-fno-builtin", "-fno-optimize-sibling-calls", *flags, "-ldl"],
                         Path(tempfile.mkdtemp(dir=BUILT.name)) / output)


class Recording(harness.Recording):
    """Reads the report once, however many questions are asked."""

    @functools.cached_property
    def whole(self):
        return self.json("--metric", "allocations", "--top", "all", "--depth", "all", "--full")

    @functools.cached_property
    def stacks(self):
        """Each stack's functions from the root, without signatures, and its figures."""
        return [([frame["function"].split("(")[0] for frame in reversed(entry["stack"])], entry)
                for entry in self.whole["entries"]]

    def sum(self, pattern, figure="live"):
        """Sums the stacks that hold "caller;callee", in which * stands for any frames."""
        wanted = re.compile(re.escape(f";{pattern};").replace(r"\*;", "(?:[^;]*;)*"))
        return sum(entry[figure] for names, entry in self.stacks
                   if wanted.search(f";{';'.join(names)};"))


class TestCase(harness.TestCase):
    CC, CXX, FLAGS = "gcc", "g++", ()

    def build(self, source, *flags, compiler=None, output=None):
        compiler = compiler or (self.CXX if source.endswith(".cpp") else self.CC)
        return build_once(compiler, source, (*self.FLAGS, *flags), output or Path(source).stem)

    def build_object(self, source, *flags):
        return self.build(source, "-c", *flags, output="code.o")

    def build_library(self, source, *flags, output=None):
        return self.build(source, "-shared", "-fPIC", *flags,
                          output=output or f"lib{Path(source).stem}.so")

    def preloaded(self, *command, output="alone.heap", library=harness.RECORDER, env=None,
                  **options):
        """Records by the two variables alone, without a supervisor."""
        settings = {"HEAPLEDGER_OUTPUT": output, **(env or {})}
        result = self.launch(library, command, settings, **options)
        return Recording(self, self.scratch / f"{output}.d", result)

    def launch(self, library, command, settings, **options):
        return self.execute(*command, env={"LD_PRELOAD": str(library), **settings}, **options)

    def unused_output(self):
        return f"{tempfile.mkdtemp(dir=self.scratch)}/test.heap"

    def record(self, *command, **options):
        recording = super().record(*command, **options)
        return Recording(self, recording.path, recording.result)

    def trace(self, *command, **options):
        """Records a program of which nothing may be missed."""
        recording = self.record(*command, **options)
        self.assert_complete(recording.whole)
        return recording

    def trace_and_check(self, *command, **options):
        """Also has the checking build compare each stack with backtrace()'s."""
        checking = harness.RECORDER.with_name("libheapledger_check.so")
        tally = self.preloaded(*command, library=checking, output=self.unused_output(),
                               **options).result.stderr
        self.assertRegex(tally, r"compared [1-9]\d*, differing 0, beyond backtrace\(\) 0\n")
        return self.trace(*command, **options)

    def assert_complete(self, report):
        self.assertTrue(report["complete"], report["notes"])

    def assert_partial(self, report, reason):
        self.assertFalse(report["complete"])
        self.assertRegex(" ".join(note["text"] for note in report["notes"] if note["partial"]),
                         reason)

    def assert_sums(self, recording, expected, figure="live"):
        found = {pattern: recording.sum(pattern, figure) for pattern in expected}
        self.assertEqual(found, expected, "".join(
            f"\n{entry[figure]} {';'.join(names[-20:])}" for names, entry in recording.stacks[:30]))

    def folder_of(self, *files):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for file in files:
            os.symlink(file, folder / file.name)
        return folder

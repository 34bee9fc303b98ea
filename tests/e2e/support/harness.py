"""Builds the programs of tests/programs, records them and reads the reports."""
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("HEAPLEDGER_BUILD", ROOT / "build"))
HEAPLEDGER = BUILD / "bin/heapledger"
RECORDER = BUILD / "lib/libheapledger.so"
PROGRAMS = ROOT / "tests/programs"
GLIBC = tuple(map(int, re.findall(r"\d+", os.confstr("CS_GNU_LIBC_VERSION"))[:2]))
SANITIZED = b"__asan_init" in HEAPLEDGER.read_bytes()
ONLY_LINKING = r"/|-(l|L|Wl,|shared|static|rdynamic|no-pie)"


def build(compiler, source, flags, target):
    """Optimises, without frame pointers. Compiling is a step of its own, so that ccache has it
    for the next test, whose program may be linked in another way."""
    flags = ["-O2", "-g", "-pthread", "-fomit-frame-pointer", "-D_GNU_SOURCE", f"-I{PROGRAMS}",
             *map(str, flags)]
    if str(source).endswith(".cpp"):
        flags.insert(0, "-std=gnu++17")  # The default only from GCC 11 on.
    compiling = [flag for flag in flags if not re.match(ONLY_LINKING, flag)]
    with tempfile.TemporaryDirectory() as folder:
        code = target if "-c" in flags else f"{folder}/code.o"
        subprocess.run(["ccache", compiler, "-c", *compiling, source, "-o", code], check=True,
                       cwd=Path(__file__).parents[1], env={**os.environ, "CCACHE_BASEDIR": ""})
        if code != target:
            subprocess.run([compiler, code, *flags, "-o", target], check=True)
    return target


class Recording:
    """A .heap file or folder, and the command that made it."""

    def __init__(self, test, path, result=None):
        self.test, self.path, self.result = test, path, result

    def report(self, *options):
        return self.test.heapledger("report", self.path, *options).stdout

    def json(self, *options):
        return json.loads(self.report("--format", "json", *options))

    def folded(self, metric="live", *options):
        """Returns (frames from the root, value) for each stack."""
        lines = self.report("--format", "folded", "--metric", metric, *options).splitlines()
        return [(stack.split(";"), int(value))
                for stack, value in (line.rsplit(" ", 1) for line in lines)]

    def under(self, frames, metric="live", *options):
        """Sums the stacks that hold `frames` ("caller;callee") in a row, ignoring signatures."""
        return sum(value for stack, value in self.folded(metric, *options)
                   if f";{frames};" in "".join(f";{name.split('(')[0]}" for name in stack) + ";")


class TestCase(unittest.TestCase):
    """Each test works in a scratch folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="heapledger-test-")
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name)

    def execute(self, *command, status=0, env=None, timeout=120, **options):
        """Runs a command, which must end with `status` unless that is None."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run([str(word) for word in command], cwd=self.scratch, text=True,
                                errors="replace", capture_output=True, timeout=timeout,
                                env={**os.environ, "DEBUGINFOD_URLS": "", **(env or {})}, **options)
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}\n{result.stderr[-3000:]}")
        return result

    def heapledger(self, *arguments, **options):
        return self.execute(HEAPLEDGER, *arguments, **options)

    def library(self, name):
        """The path of a system library. Debian 11 has no package of mimalloc; any other must be
        there."""
        path = self.execute("gcc", f"-print-file-name={name}").stdout.strip()
        if path == name and "mimalloc" in name:
            self.skipTest("this system has no mimalloc")
        return path

    def compile(self, source, *flags, output=None, compiler=None):
        """Builds tests/programs/SOURCE in the scratch folder."""
        source = PROGRAMS / source
        return build(compiler or ("g++" if source.suffix == ".cpp" else "gcc"), source, flags,
                     self.scratch / (output or source.stem))

    def record(self, *command, flags=(), **options):
        path = self.scratch / "test.heap"
        result = self.heapledger("run", "-o", path, *flags, "--", *command, **options)
        return Recording(self, path, result)

"""Records scripts under the interpreter that HEAPLEDGER_PYTHON names."""
import collections
import functools
import json
import os
import subprocess
from pathlib import Path
import textwrap

from support import harness, live

PYTHON = os.environ.get("HEAPLEDGER_PYTHON", "/usr/bin/python3")
KEPT = "# kept"


@functools.lru_cache(maxsize=None)
def setting(name):
    """One of the interpreter's build variables."""
    script = f"import json, sysconfig; print(json.dumps(sysconfig.get_config_var({name!r})))"
    return json.loads(subprocess.check_output([PYTHON, "-c", script]))


def library():
    """The shared library, which Debian 11 keeps a folder further down than it says."""
    folder, name = Path(setting("LIBDIR")), f"libpython{setting('LDVERSION')}.so"
    return folder / name if (folder / name).exists() else folder / setting("MULTIARCH") / name


def version():
    return tuple(map(int, setting("VERSION").split(".")))


def by_line(report, figure="live"):
    """Sums the entries by the file's name and the line of their innermost Python frame."""
    sums = collections.Counter()
    for entry in report["entries"]:
        for frame in entry["stack"]:
            if (frame["file"] or "").endswith((".py", ">")):
                sums[os.path.basename(frame["file"]), frame["line"]] += entry[figure]
                break
    return sums


class TestCase(live.TestCase):
    def script(self, text, name="job.py"):
        self.source = textwrap.dedent(text)
        (self.scratch / name).write_text(self.source, encoding="utf-8")
        return self.scratch / name

    def own_stacks(self, recording, metric="live", name="job.py"):
        return recording.json("--metric", metric, "--top", "all", "--depth", "20", "--full",
                              "--filter", name)

    def kept(self, report, figure="live"):
        """The figure of each line of job.py that ends in "# kept"."""
        sums = by_line(report, figure)
        return [sums["job.py", number] for number, line in enumerate(self.source.split("\n"), 1)
                if line.endswith(KEPT)]

    def assert_complete(self, report):
        self.assertTrue(report["complete"], report["notes"])

    def check_stacks(self, *arguments):
        """Runs the checking build, whose oracle is compiled with this interpreter's headers."""
        oracle = self.compile("python/oracle.c", "-shared", "-fPIC", f"-I{setting('INCLUDEPY')}")
        checking = harness.RECORDER.with_name("libheapledger_check.so")
        output = self.scratch / f"check-{len(os.listdir(self.scratch))}.heap"
        tally = self.execute(PYTHON, "-S", *arguments, env={
            "LD_PRELOAD": f"{checking} {oracle}", "HEAPLEDGER_OUTPUT": str(output)}).stderr
        self.assertRegex(tally, r"Python stacks [1-9]\d{3,}, frames [1-9]\d{3,}, differing 0\n")
        self.assertRegex(tally, r"compared [1-9]\d*, differing 0,")

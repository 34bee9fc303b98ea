"""For tests that play many scenarios of a few programs, each of which is built only once."""
import tempfile
from pathlib import Path

from harness import RECORDER, Recording, TestCase

# Every call stays a call, and every function a frame of its own.
LITERAL = ("-fno-builtin", "-fno-optimize-sibling-calls", "-fno-ipa-icf", "-fno-ipa-cp",
           "-fno-ipa-sra", "-fno-partial-inlining", "-ldl")


class ScenarioCase(TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="heapledger-programs-")
        cls.addClassCleanup(folder.cleanup)
        cls.programs = Path(folder.name)

    def program(self, name, *flags, output=None):
        """Returns tests/programs/recorder/NAME.c, built."""
        target = self.programs / (output or name)
        if not target.exists():
            self.compile(f"recorder/{name}.c", *LITERAL, *flags, output=target)
        return target

    def preloaded(self, *command, output="alone.heap", library=RECORDER, **options):
        """Records by the two variables alone, without a supervisor."""
        variables = {"LD_PRELOAD": str(library), "HEAPLEDGER_OUTPUT": output}
        result = self.execute(*command, env=variables, **options)
        return Recording(self, self.scratch / f"{output}.d", result)

    def assert_complete(self, report):
        self.assertTrue(report["complete"], report["notes"])

    def assert_partial(self, report, reason):
        self.assertFalse(report["complete"])
        self.assertRegex(" ".join(note["text"] for note in report["notes"] if note["partial"]),
                         reason)

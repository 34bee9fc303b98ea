"""Reads mtrace logs strictly, and shares no code with the product."""
import collections
import re

from support import harness

GLIBC_TRACER = "libc_malloc_debug.so.0" if harness.GLIBC >= (2, 34) else "libc.so.6"
Call = collections.namedtuple("Call", "module symbol address operation block size")
OFFSET = "[0-9a-f]+" if harness.GLIBC >= (2, 35) else "(?:0x)?[0-9a-f]+"
LINE = re.compile(rf"@ (?:(.*):(?:\((.*)\+{OFFSET}\))?)?\[(0x[0-9a-f]+)\] ([-+<>!]) "
                  r"(0x[0-9a-f]+|\(nil\))(?: (0|0x[0-9a-f]+))?")


class TestCase(harness.TestCase):
    """Its tests share one build of the program that plays their scenarios."""

    @classmethod
    def setUpClass(cls):
        builder = TestCase()
        builder.setUp()
        cls.addClassCleanup(builder.doCleanups)
        cls.program = builder.build_calls("-rdynamic")

    def build_calls(self, *flags):
        return self.compile("recorder/traced_calls.c", "-fno-builtin", "-w",
                            "-fno-optimize-sibling-calls", *flags, "-ldl")

    def calls_in(self, path, ended=True):
        lines = (self.scratch / path).read_text().split("\n")
        self.assertEqual(lines[0], "= Start")
        if ended:
            self.assertEqual(lines[-2:], ["= End", ""])
        calls = []
        for line in lines[1:-2] if ended else filter(None, lines[1:]):
            match = LINE.fullmatch(line)
            self.assertTrue(match, line)
            calls.append(Call(*match.groups()[:5], match[6] and int(match[6], 16)))
        return calls

    def sizes_in(self, path, ended=True):
        return collections.Counter(call.size for call in self.calls_in(path, ended)
                                   if call.operation == "+")


def shape(calls):
    """What does not depend on where the blocks lie."""
    return [(call.operation, call.block == "(nil)", call.size) for call in calls]

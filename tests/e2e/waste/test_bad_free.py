"""The summary names the bad free that ends a program, and blames no other."""
import re

from support.harness import HEAPLEDGER, PROGRAMS
from support.live import TestCase

SOURCE = "waste/bad_free.c"
LINES = {match[1]: number
         for number, line in enumerate((PROGRAMS / SOURCE).read_text().splitlines(), 1)
         if (match := re.search(r"; /\* (\w+) \*/$", line))}


def at(function):
    return rf"{function}(\(.*?\))? bad_free.c:{LINES[function]}"


DOUBLE = rf"died in a double free: {at('second')} ← {at('twice')}.* before in {at('first')}$"
BAD = rf"died in a free of a bad pointer: {at('second')} ← play.*"
EXPECTED = {
    "double": DOUBLE, "thread": DOUBLE, "reused": DOUBLE,
    "moved": rf"double free: {at('second')}.* before in {at('resize')}$",
    "resized": rf"realloc of a freed block: {at('resize')}.* before in {at('first')}$",
    "inside": rf"{BAD} 48 bytes into a block of 100 B from {at('make')} ← play",
    "unaligned": rf"{BAD} 1 byte into a block of 100 B from {at('make')} ← play",
    "stack": rf"{BAD} the thread's stack", "global": rf"{BAD} a global",
    "beside": rf"died in a free: {at('second')}.* cannot tell",
    "child": rf"\(pid \d+\) \w+ in a double free: {at('second')}.* before in {at('first')}$",
}


def bad_frees(recording):
    return [finding["text"] for finding in recording.json()["findings"]
            if finding["kind"] == "bad_free"]


class BadFreeTest(TestCase):
    def build(self, *flags, compiler="gcc"):
        self.program = self.compile(SOURCE, "-fno-optimize-sibling-calls", "-fno-builtin",
                                    "-fno-ipa-icf", *flags, compiler=compiler)

    def play(self, scenario, *flags):
        """Returns the findings' sentences. The program must end as it does unrecorded."""
        self.plain = self.execute(self.program, scenario, status=None)
        status = self.plain.returncode
        self.played = self.record(self.program, scenario, flags=flags, status=None)
        self.assertIn(self.played.result.returncode, (status, 128 - status))
        self.assertIn(re.split("0x", self.plain.stderr)[0], self.played.result.stderr)
        return bad_frees(self.played)

    def check(self, *scenarios, flags=()):
        for scenario in scenarios:
            with self.subTest(scenario):
                found = self.play(scenario, *flags)
                self.assertEqual(len(found), 1, self.played.result.stderr)
                self.assertRegex(found[0], EXPECTED[scenario])

    def test_each_kind_is_named_under_glibc(self):
        self.build()
        self.check(*EXPECTED)
        self.check("double", flags=["--events", "--leaks"])
        self.assertRegex(self.played.result.stderr, rf"It died in a double free: {at('second')}")
        self.assertRegex(self.played.result.stderr, rf"\n  the block .* {at('first')}\n")

    def test_nothing_else_is_blamed(self):
        self.build()
        for scenario, *flags in (["corrupt"], ["corrupt", "--sample", "512K"],
                                 ["corrupt", "--paused"], ["inherited"], ["killed"], ["recovered"],
                                 ["bystander"]):
            with self.subTest(scenario, flags=flags):
                self.assertEqual(self.play(scenario, *flags), [])
                self.assertTrue(self.plain.stderr or self.plain.returncode)

    def test_frees_of_older_blocks_use_up_nothing_after_attach(self):
        self.build()
        program = self.start(self.program, "attached")
        program.stdout.readline()
        attach = self.start(HEAPLEDGER, "attach", program.pid, "-o", "app.heap")
        self.assertIn("attached to", attach.stderr.readline())
        program.communicate(timeout=60)
        self.finish(attach)
        self.assertRegex("".join(bad_frees(self.recording("app.heap"))),
                         rf"double free: {at('second')}.* before in {at('first')}$")

    def test_a_double_free_that_returned_is_not_blamed(self):
        self.build(self.library("libjemalloc.so.2"))
        self.assertEqual(self.play("survived"), [])

    def test_delete(self):
        self.build(compiler="g++")
        self.check("double")

    def test_musl(self):
        self.build(compiler="musl-gcc")
        self.check("double", "unaligned")

    def test_static_glibc(self):
        self.build("-static")
        self.check("double", "moved")

    def test_other_allocators(self):
        for library, *flags in (["libjemalloc.so.2"], ["libtcmalloc_minimal.so.4"],
                                ["libtcmalloc_minimal.a", "-lstdc++", "-lm"], ["libmimalloc.so.2"]):
            with self.subTest(library):
                self.build(self.library(library), *flags)
                found = self.play("global")
                self.assertEqual(len(found), self.plain.returncode < 0)
                for text in found:
                    self.assertRegex(text, EXPECTED["global"])

"""Stacks are whole in code that has neither CFI nor frame pointers."""
import re

from support import harness

SOURCE = "executables/through_libc.c"
NO_TABLES = "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
# The program's own frames of each stack, and the function of libc through which it allocates.
STACKS = {"main;switches;copies": "strdup", "main;switches;reads": "fopen",
          "main;switches;formats": "asprintf", "main;switches;lists": "opendir",
          "main;switches;sorts;compare;keep": None, "main;switches;runs_once;initialise;keep": None,
          "main;switches;signals;on_signal;keep": None, "works;keep": None,
          "main;switches;has_variable_frame;has_large_frame;keep": None,
          "main;ends;at_end;keep": None}
OWN = {name for stack in STACKS for name in stack.split(";")}


class WithoutUnwindTables(harness.TestCase):
    def test_stacks_equal_those_of_the_same_code_with_tables(self):
        for compiler, *flags in (("gcc", "-O2", "-fstack-clash-protection"),
                                 ("gcc", "-Os", "-no-pie", "-fno-pie"),
                                 ("clang", "-O2", "-fstack-clash-protection")):
            with self.subTest(compiler=compiler, flags=flags):
                stacks = []
                for tables in (), NO_TABLES:
                    program = self.compile(SOURCE, *flags, *tables, compiler=compiler)
                    stacks.append(sorted(self.record(program).folded("allocations")))
                entries = self.execute("readelf", "--debug-dump=frames", "through_libc").stdout
                self.assertLess(entries.split(".debug_frame")[0].count(" FDE "), 10)
                self.assertTrue(any("has_large_frame" in stack and "main" in stack
                                    for stack, _ in stacks[0]))
                self.assertEqual(stacks[1], stacks[0])


class ThroughLibc(harness.TestCase):
    def check(self, compiler, *flags):
        recording = self.record(self.compile(SOURCE, *flags, compiler=compiler))
        stacks = [stack for stack, _ in recording.folded("allocations")]
        own = {";".join(name for name in stack if name in OWN) for stack in stacks}
        self.assertEqual(own - {"", "main", "works"}, set(STACKS))
        self.assertEqual({stack[0] for stack in stacks if "main" in stack}, {"_start"})
        self.assertEqual({stack.index("works") for stack in stacks if "works" in stack}, {2})

        report = recording.report("--by", "stack", "--metric", "allocations", "--top", "all")
        self.assertLessEqual(set(re.findall(r"← (\S+)", report)), OWN, report)
        for stack, via in STACKS.items():
            if via:
                self.assertRegex(report, rf"% +{stack.split(';')[-1]} .* via _*{via}")
        self.assertNotRegex(report, "Stripped|No line numbers")

    def test_musls_frames_are_crossed_and_folded(self):
        self.check("musl-gcc")

    def test_static_musls_frames_are_crossed_and_folded(self):
        self.check("musl-gcc", "-static")

    def test_static_glibcs_frames_are_crossed_and_folded(self):
        self.check("gcc", "-static", "-Wl,--no-eh-frame-hdr")

    def test_stripped_musl_program_shows_no_start_up_frame(self):
        recording = self.record(self.compile(SOURCE, "-s", compiler="musl-gcc"))
        start = next(stack for stack, _ in recording.folded() if "opendir" in stack)[0]
        self.assertRegex(start, r"^through_libc\+0x")
        report = recording.report("--by", "stack")
        self.assertIn("via opendir", report)
        self.assertNotIn(start, report)

    def test_scan_at_exit_starts_from_the_caller_of_musls_exit(self):
        for flags in (), ("-static",):
            with self.subTest(flags):
                program = self.compile("executables/exits.c", *flags, compiler="musl-gcc")
                leaks = self.record(program, flags=["--leaks"]).folded("leaked")
                self.assertEqual([(stack[-1], size) for stack, size in leaks], [("loses", 1111)])

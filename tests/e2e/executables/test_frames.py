"""Stacks are whole in code that has neither CFI nor frame pointers."""
from support import harness

SOURCE = "executables/through_libc.c"
NO_TABLES = "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"


class WithoutUnwindTables(harness.TestCase):
    def test_stacks_equal_those_of_the_same_code_with_tables(self):
        for compiler, *flags in (("gcc", "-O2", "-fstack-clash-protection"),
                                 ("gcc", "-Os", "-no-pie", "-fno-pie"),
                                 ("clang", "-O2", "-fstack-clash-protection")):
            with self.subTest(compiler=compiler, flags=flags):
                stacks = [sorted(self.record(self.compile(SOURCE, *flags, *tables, compiler=compiler))
                                 .folded("allocations")) for tables in ((), NO_TABLES)]
                entries = self.execute("readelf", "--debug-dump=frames", "through_libc").stdout
                self.assertLess(entries.split(".debug_frame")[0].count(" FDE "), 10)
                self.assertTrue(any("has_large_frame" in stack and "main" in stack
                                    for stack, _ in stacks[0]))
                self.assertEqual(stacks[1], stacks[0])

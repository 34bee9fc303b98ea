"""heaptrace.h and -lheaptrace. The program's own list of what it leaked is the oracle."""
import re

from support.harness import BUILD, PROGRAMS, ROOT, TestCase

SOURCE = PROGRAMS / "compat/heaptrace_user.c"
LINK_LINE = ["-lheaptrace", "-lm", "-ldl", "-lbacktrace"]


class Heaptrace(TestCase):
    def build(self, *flags, include=BUILD / "include", lib=BUILD / "lib", **options):
        return self.compile(SOURCE, f"-I{include}", f"-L{lib}", f"-Wl,-rpath,{lib}", *flags,
                            *LINK_LINE, **options)

    def assert_lists_leaks(self, result, count):
        listed = re.findall(r"^Backtrace of heap-pointer : (0x\w+)$", result.stderr, re.M)
        self.assertEqual(len(listed), count)
        self.assertEqual(sorted(listed), sorted(result.stdout.split()))

    def test_a_leak_is_listed_with_its_line_from_c_and_cpp(self):
        line = SOURCE.read_text().split("the one leak")[0].count("\n") + 1
        for compiler, flags in ("gcc", []), ("g++", ["-fno-pie", "-no-pie"]):
            result = self.execute(self.build(*flags, compiler=compiler), "one", status=7)
            self.assertRegex(result.stderr, (
                rf"\A\nHEAP TRACE SUMMARY:\nBacktrace of heap-pointer : {result.stdout}"
                r"  \|__  0x.{13}: {20}malloc \(in libc.so.6:0\)\n"
                rf"  \|__  0x.{{13}}: {{22}}main \(in heaptrace_user.c:{line}\)\n"
                r"(  \|__  .*\n)+\n\nHeap trace: Memory leak at 1 blocks !!!\n\n\Z"))

    def test_exactly_the_leaked_blocks_are_listed_alone_and_under_run(self):
        program = self.build()
        for arguments, count in ((["none"], 0), (["ways"], 4), (["threads", 2500], 10000),
                                 (["fork"], 2), (["early"], 1), (["wide"], 0)):
            with self.subTest(arguments):
                alone = self.execute(program, *arguments, status=7)
                self.assert_lists_leaks(alone, count)
                self.assertEqual("All heap blocks were freed !!!" in alone.stderr, count == 0)
                recording = self.record(program, *arguments, flags=["-q"], status=7)
                self.assert_lists_leaks(recording.result, count)
                report = recording.json()
                self.assertTrue(report["complete"])
                self.assertEqual({each["executable"] for each in report["processes"]},
                                 {str(program)})

    def test_a_summary_that_fails_names_the_cause(self):
        result = self.execute("sh", "-c", 'ulimit -f 144; exec "$0" one', self.build(), status=7)
        self.assertRegex(result.stderr, "no summary: .*: File too large")

    def test_a_file_limit_too_low_to_start_is_named(self):
        program = self.build()
        for blocks in 1, 16:
            result = self.execute("sh", "-c", f'ulimit -f {blocks}; exec "$0" one', program,
                                  status=7)
            self.assertRegex(result.stderr, r"\AHeap trace: .*raising ulimit -f\n")

    def test_even_a_kill_leaves_no_file(self):
        program = self.build()
        self.execute(program, "killed", status=-9, env={"TMPDIR": str(self.scratch)})
        self.assertEqual(list(self.scratch.iterdir()), [program])

    def test_the_install_under_the_home_folder_works_and_is_removed(self):
        home = self.scratch / "my home"
        env = {"HOME": str(home), "CC": "true"}
        self.execute(ROOT / "compat/heaptrace/per-user", "install", BUILD, env=env)
        self.assertTrue((home / ".lib/libbacktrace.a").exists())
        program = self.build(include=home / ".include", lib=home / ".lib")
        self.assert_lists_leaks(self.execute(program, "one", status=7), 1)
        self.execute("make", "-C", ROOT, "uninstall", f"BUILD={self.scratch}", env=env)
        self.assertEqual(sorted(path.name for path in home.rglob("*")), [".include", ".lib"])

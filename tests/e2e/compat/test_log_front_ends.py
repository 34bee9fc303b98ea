"""hmmtrace and libmtrace's parser, as their users call them."""
import base64
import gzip
import json
import re
import sys

from support import harness
from support import made_logs
from support.made_logs import line_of

HMMTRACE = harness.BUILD / "bin/hmmtrace"
PARSER = harness.BUILD / "bin/parser"


class Hmmtrace(made_logs.TestCase):
    def listing(self, *arguments, **options):
        return self.execute(HMMTRACE, *arguments, **options).stdout

    def test_a_log_gives_live_bytes_by_logged_caller_ascending(self):
        self.trace_orchard()
        result = self.execute(HMMTRACE, "app.log")
        self.assertRegex(result.stdout, r"\A/.*libc\.so\.6:\(__strdup\+\w+\)\[0x\w+\] 7\n"
                                        r"\./orchard:\[0x\w+\] 64\n\./orchard:\[0x\w+\] 300\n\Z")
        self.assertIn("1 free of unknown blocks", result.stderr)
        self.assertEqual(self.listing("app.log", "0x555555555080"), result.stdout)
        self.assertEqual(self.execute(sys.executable, f"{HMMTRACE}.py", "app.log", "4005d0").stdout,
                         result.stdout)

    def test_a_program_is_recorded_and_listed_by_line(self):
        self.orchard("-DNO_WINDOW")
        (self.scratch / "tmp").mkdir()
        lines = self.listing("./orchard", "a", "-b", status=3, env={"TMPDIR": "tmp"}).splitlines()
        self.assertRegex(lines[0], r"orchard\.c:\d+ \(main, via \w*strdup\) 7$")
        self.assertEqual([line.rsplit("/", 1)[1] for line in lines[1:]],
                         [f"orchard.c:{line_of('main')} (main) 64",
                          f"orchard.c:{line_of('plant')} (plant) 300",
                          f"orchard.c:{line_of('outside')} (main) 5000"])
        self.assertEqual(list((self.scratch / "tmp").iterdir()), [])

    def test_a_program_that_calls_mtrace_is_listed_for_its_window(self):
        self.orchard()
        for env in ({}, {"MALLOC_TRACE": "app.log"}):
            self.assertTrue(self.listing("orchard", env=env).endswith(
                f"orchard.c:{line_of('plant')} (plant) 300\n"))
        self.assertEqual(self.read()["totals"]["live"], 371)

    def test_a_program_killed_in_its_window_is_listed_whole_and_leaves_no_file(self):
        script = ("import ctypes, os; libc = ctypes.CDLL(None); libc.mtrace()\n"
                  "for _ in range(1000): libc.malloc(1001)\n"
                  "os.kill(os.getpid(), 9)")
        listing = self.listing(sys.executable, "-c", script, status=137, env={"TMPDIR": "."})
        self.assertTrue(listing.endswith(" 1001000\n"), listing)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_mistakes_get_a_message(self):
        self.write("+ 0x10 0x8\n")
        for arguments, cause in (([], "Usage"), (["absent.log"], "absent.log: cannot open"),
                                 (["app.log", "xyz"], "not hexadecimal"),
                                 (["app.log", "1", "2"], "only an OFFSET")):
            self.assertIn(cause, self.execute(HMMTRACE, *arguments, status=2).stderr)


class Parser(made_logs.TestCase):
    def setUp(self):
        super().setUp()
        calls = [f"MA$({size})={size * 256:#x}\n# [<0x11>] _Z4growv+0x1\n# [<0x22>] <b>+0x2"
                 for size in range(1, 151)]
        calls += [f"FR$({150 * 256:#x})", "MM&(0x0, 8192, 7, 34, -1, 0)=0x100000",
                  "ME$(4096, 5)=0x200000"]
        self.write("".join(f"[t:7][t:1.000001] {call}\n" for call in calls), "a; b")

    def data(self, *arguments):
        page = self.execute(PARSER, *arguments).stdout
        self.assertEqual([path.name for path in self.scratch.iterdir()], ["a; b"])
        self.assertNotIn("<b>", page)
        return json.loads(gzip.decompress(base64.b64decode(re.search(r"H4sI[\w+/=]+", page)[0])))

    def test_the_page_has_the_largest_live_blocks_of_each_call(self):
        data = self.data("-f", "a; b")
        rows = data["tables"][0]["rows"]
        self.assertEqual([row[1:] for row in rows],
                         [["malloc", size, "7", 150, "grow() ← <b>"] for size in range(50, 150)] +
                         [["mmap rwx, writable and executable", 8192, "7", 0, ""],
                          ["memalign", 5, "7", 0, ""]])
        self.assertIn("writable and executable", str(data["report"]["notes"]))

    def test_names_may_stay_mangled_and_debugging_leaves_the_page_alone(self):
        data = self.data("--file=a; b", "-p", "-d")
        self.assertEqual(data["tables"][0]["rows"][0][-1], "_Z4growv ← <b>")
        self.assertIn("453 lines", self.execute(PARSER, "-d", "-f", "a; b").stderr)

    def test_statuses_are_the_original_ones_and_a_bad_log_is_kept(self):
        self.execute(PARSER, status=1)
        self.execute(PARSER, "-x", status=1)
        self.execute(PARSER, "-f", "absent", status=234)
        log = self.write("prose\n")
        self.assertEqual(self.execute(PARSER, "-p", "-f", log, status=234).stdout, "")
        self.assertTrue(log.exists())

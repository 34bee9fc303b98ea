"""heapledger.h. The expected figures are worked out from tests/programs/api_user.c."""
import errno

from support.harness import ROOT, Recording, TestCase


def figures(account, *names):
    return [account[name] for name in names]


class Api(TestCase):
    def build(self, *flags, **options):
        return self.compile("api_user.c", f"-I{ROOT}/include", "-Wall", "-Wextra", "-Werror",
                            "-pedantic", *flags, **options)

    def test_totals_are_exact_and_the_program_also_runs_alone_however_it_is_built(self):
        for compiler, flags in (("gcc", ["-std=c99", "-O0"]), ("gcc", ["-fno-pie", "-no-pie"]),
                                ("g++", ["-std=c++11"]), ("clang", ["-D_FORTIFY_SOURCE=2"])):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.build(*flags, compiler=compiler)
                self.assertEqual(self.execute(program).stdout, "1 0 0 0 0 0")
                self.assertEqual(self.record(program).result.stdout, "1 1 2 100900 100000 100000")
        static = self.build("-static")
        self.execute(static, "windows", status=errno.ESRCH)
        self.assertEqual(self.record(static).result.stdout, "1 1 2 100900 100000 100000")
        self.record(self.build("-DHEAPLEDGER_DISABLE"), "windows", status=errno.ESRCH)

    def test_pools_are_shown_by_name_and_not_added_to_the_heap(self):
        recording = self.record(self.build(), "pools")
        report = recording.json()
        self.assertEqual(figures(report["totals"], "allocations", "peak"), [1, 100000])
        self.assertEqual(report["mapped"]["allocations"], 0)
        self.assertEqual(max(tick["mapped"] for tick in report["timeline"]), 0)
        self.assertEqual([figures(pool, "name", "allocations", "peak", "live", "live_blocks")
                          for pool in report["pools"]],
                         [["nodes", 1002, 10000, 9993, 999], ["in\033ner", 100, 1100, 0, 0]])
        self.assertEqual([figures(entry, "function", "via", "value")
                          for entry in recording.json("--pools", "--by", "line")["entries"]],
                         [["use_pools", "nodes", 7000], ["use_pools", "nodes", 3000],
                          ["use_pools", "in\033ner", 1100]])
        for text in recording.report(), recording.result.stderr, recording.report("--pools"):
            self.assertIn("nodes: 1,002 allocations", text)
            self.assertNotIn("\033", text)
        self.heapledger("report", recording.path, "--pools", "--from", "1ms", status=2)

    def test_threads_share_a_pools_name(self):
        pool, = self.record(self.build(), "threads").json()["pools"]
        self.assertEqual(figures(pool, "allocations", "allocated", "live"), [40000, 400000, 0])

    def test_names_past_the_limit_are_counted_together(self):
        pools = self.record(self.build(), "names").json()["pools"]
        self.assertEqual({pool["name"]: pool["live"] for pool in pools},
                         {"[other pools]": 73, **{str(number): 1 for number in range(127)}})

    def test_marks_keep_their_order_process_and_heap(self):
        recording = self.record(self.build(), "marks")
        self.assertEqual([figures(mark, "name", "process", "live")
                          for mark in recording.json()["marks"]],
                         [["begin", 1, 0], ["loaded\n", 1, 5000], ["child", 2, 0], ["done", 1, 0]])
        for text in recording.report(), recording.result.stderr:
            self.assertRegex(text, r"4.88 KiB +loaded\\x0a at ")

    def test_blocks_allocated_while_stopped_are_not_counted(self):
        self.assertEqual(self.record(self.build(), "windows").json()["totals"]["allocated"], 301)

    def test_a_snapshot_holds_its_moment_and_leaves_no_trace_in_the_figures(self):
        report = self.record(self.build(), "snapshot").json()
        self.assertEqual(figures(report["totals"], "allocations", "live"), [1, 0])
        self.assertEqual((len(report["processes"]), report["notes"]), (1, []))
        self.assertEqual(Recording(self, "middle.heap").json()["totals"]["live"], 1234)

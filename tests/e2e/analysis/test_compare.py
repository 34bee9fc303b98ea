"""diff, check and run's budgets, on a program whose figures follow from its arguments."""
import gzip
import json

from support.harness import TestCase


class Tables(TestCase):
    """old.heap peaks at 104,000 bytes in 101 blocks, and new.heap at 154,300 in 152."""

    def setUp(self):
        super().setUp()
        self.old = self.compile("explain/table.c", output="before")
        self.new = self.compile("explain/table.c", "-DREBUILT", "-no-pie", output="after")
        self.heapledger("run", "-o", "old.heap", self.old, 100)
        self.heapledger("run", "-o", "new.heap", self.new, 150)


class Diff(Tables):
    def diff(self, *options):
        return self.heapledger("diff", "old.heap", "new.heap", *options).stdout

    def test_stacks_match_across_a_rebuild_with_moved_lines(self):
        result = json.loads(self.diff("--format", "json"))
        self.assertEqual(result["total"], {"old": 104000, "new": 154300, "change": 50300})
        self.assertEqual([(entry["name"], entry["change"]) for entry in result["entries"]],
                         [("parse_row", 50000), ("build_index", 300)])
        self.assertRegex(self.diff(), r"\+48.8 KiB +parse_row +table.c:104 \(was table.c:21\).*\n"
                                      r" +← load_table table.c:111 ← main")
        self.assertRegex(self.diff(), r"build_index .* new\n")

    def test_any_metric_is_compared_and_folded_stacks_have_both_values(self):
        lines = self.diff("--format", "folded", "--metric", "allocations").splitlines()
        self.assertEqual([line.split("main;")[-1] for line in lines],
                         ["load_table;parse_row 100 150", "build_index 0 1", "load_table 1 1"])
        result = json.loads(self.diff("--format", "json", "--by", "file"))
        self.assertEqual([(entry["name"], entry["change"]) for entry in result["entries"]],
                         [("table.c", 50300)])

    def test_a_recording_does_not_differ_from_itself(self):
        self.assertIn("No change", self.heapledger("diff", "new.heap", "new.heap").stdout)

    def test_a_stretch_is_named(self):
        self.heapledger("run", "-o", "new.heap", "sleep", "0.05")
        text = self.heapledger("diff", "new.heap", "new.heap", "--to", "50%").stdout
        self.assertEqual(text.count("(only from the start to "), 2)

    def test_a_pause_and_a_filter_are_named(self):
        self.assertRegex(self.diff("--filter", "none"), "(?s)match 'none'.*No allocations match")
        self.heapledger("run", "--paused", "-o", "new.heap", self.new, 150)
        self.assertRegex(self.diff(), r"\Aold [^(]*\nnew [^\n]*\(paused")
        result = json.loads(self.diff("--format", "json"))
        self.assertEqual(result["old"]["scope"], "")
        self.assertIn("paused", result["new"]["scope"])

    def test_every_output_says_what_it_covers(self):
        for format_ in "massif", "json":
            self.assertIn("mappings and not the heap, only the stacks that match a filter",
                          self.heapledger("report", "new.heap", "--mapped", "--filter", "main",
                                          "--format", format_).stdout)
        self.heapledger("report", "new.heap", "--process", "after", "-o", "new.pb.gz")
        self.assertIn(b"Scope: only the chosen processes",
                      gzip.decompress((self.scratch / "new.pb.gz").read_bytes()))
        self.assertEqual(self.diff("--mapped").count("(mappings and not the heap)"), 2)
        refusal = self.heapledger("diff", "old.heap", "new.heap", "--process", "after", status=2)
        self.assertIn("old.heap: --process after", refusal.stderr)
        refusal = self.heapledger("report", "new.heap", "--mapped", "--metric=leaked", status=2)
        self.assertIn("only the heap", refusal.stderr)

    def test_a_lambda_matches_whatever_its_number(self):
        for name, flags in ("old", ()), ("new", ("-DREBUILT",)):
            program = self.compile("explain/lambdas.cpp", "-O0", *flags, output=name)
            self.heapledger("run", "-o", f"{name}.heap", program)
        self.assertIn("No change", self.diff())

    def test_stripped_builds_match_by_module(self):
        for program, rows, name in ((self.old, 100, "old"), (self.new, 150, "new")):
            self.execute("strip", "-o", "app", program)
            self.heapledger("run", "-o", f"{name}.heap", "./app", rows)
        entries = json.loads(self.diff("--format", "json"))["entries"]
        self.assertEqual([(entry["name"], entry["change"]) for entry in entries],
                         [("[app]", 50300)])


class Check(Tables):
    def check(self, status, *options, recording="new.heap"):
        result = self.heapledger("check", recording, *options, status=status)
        return result.stderr if status == 2 else result.stdout

    def test_a_limit_may_be_reached_but_not_passed(self):
        self.check(0, "--max-peak", "154,300", "--max-allocations", 152)
        self.assertRegex(self.check(1, "--max-peak", 154299),
                         r"FAIL  peak 151 KiB \(1 B over.*\n.* parse_row +table.c:104")
        self.assertRegex(self.check(1, "--max-peak", "1 MiB", "--max-allocations", 151),
                         r"ok    peak .*\nFAIL  allocations 152 ")

    def test_growth_over_a_baseline_names_the_code(self):
        growth = ("--baseline", "old.heap", "--max-growth")
        self.assertRegex(self.check(1, *growth, "5%"),
                         r"FAIL  peak 102 KiB → 151 KiB \(\+48%, limit 5%\)\n"
                         r" +\+48.8 KiB +parse_row +table.c:104 \(was table.c:21\)")
        self.check(0, *growth, "49%", "--metric", "peak")
        for status, limit, shown in (1, "48.2%", "+48.4%"), (0, "48.37%", "+48%"):
            self.assertIn(f"({shown}, limit {limit})",
                          self.check(status, *growth, limit, "--metric", "peak"))
        result = json.loads(self.check(1, *growth, "49%", "--format", "json"))
        self.assertEqual([(budget["metric"], budget["passed"]) for budget in result["budgets"]],
                         [("peak", True), ("allocations", False)])

    def test_what_cannot_be_seen_does_not_pass(self):
        self.assertIn("no leak scan", self.check(2, "--max-leaked", "1G"))
        self.heapledger("run", "-o", "sampled.heap", "--sample", "4K", self.old, 100)
        self.assertIn("sampled", self.check(2, "--max-peak", "1G", recording="sampled.heap"))
        self.assertIn("sampled.heap", self.check(2, "--baseline=sampled.heap", "--max-growth=9%"))
        static = self.compile("explain/table.c", "-static", "-s")
        self.heapledger("run", "-o", "partial.heap", "sh", "-c", f"{static} 1; true")
        self.assertIn("incomplete", self.check(2, "--max-peak", "1G", recording="partial.heap"))

    def test_a_mistake_names_its_flag(self):
        self.assertIn("needs a budget", self.check(2))
        self.assertIn("--max-peak takes a size", self.check(2, "--max-peak", "200X"))
        self.assertIn("--max-growth needs --baseline", self.check(2, "--max-growth", "5%"))


class RunWithBudgets(Tables):
    def gate(self, status, *words):
        return self.heapledger("run", "-q", "-o", "run.heap", *words, status=status).stderr

    def test_run_fails_over_budget_even_when_quiet(self):
        self.assertEqual(self.gate(0, "--max-peak", "102K", self.old, 100), "")
        self.assertIn("parse_row", self.gate(1, "--max-peak", "102K", self.old, 101))
        self.assertIn("FAIL", self.gate(1, "--baseline=old.heap", "--max-growth=5%", self.new, 150))

    def test_a_limit_on_leaks_brings_a_scan(self):
        self.gate(0, "--max-leaked", 0, self.old, 1)
        (self.scratch / "run.heap").rename(self.scratch / "clean.heap")
        self.assertIn("forget", self.gate(1, "--max-leaked", 76, self.old, 1, 77))
        self.heapledger("check", "run.heap", "--max-leaked", 77)
        self.assertIn("FAIL  leaked",
                      self.gate(1, "--baseline=clean.heap", "--max-growth=100%", self.old, 1, 77))

    def test_a_limit_on_leaks_says_what_exec_kept_from_the_scan(self):
        self.gate(0, "--max-leaked", 0, "sh", "-c", 'exec "$0" 1', self.old)
        self.assertRegex(self.heapledger("check", "run.heap", "--max-leaked", 0).stdout,
                         "Not judged: .* when they called exec")
        self.assertNotIn("exec", self.heapledger("check", "run.heap", "--max-peak", "1G").stdout)

    def test_the_programs_own_failure_comes_first(self):
        self.gate(7, "--max-peak", 0, "sh", "-c", "exit 7")

    def test_a_budget_that_cannot_be_judged_stops_the_run_before_it_starts(self):
        for flags in (("--sample=4K", "--max-peak=1G"), ("--baseline=none", "--max-growth=1%")):
            self.gate(125, *flags, "touch", "started")
            self.assertFalse((self.scratch / "started").exists())

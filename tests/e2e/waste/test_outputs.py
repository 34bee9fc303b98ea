"""Pinned, untouched and short-lived in each format, in diff and in check."""
import json

from report.test_page import data_of
from support import harness

CULPRITS = {"pinned": "pin", "untouched": "reserve", "short-lived": "churn"}


class Outputs(harness.TestCase):
    def test_the_formats_agree_and_a_comparison_names_the_code(self):
        program = self.compile("waste/dial.c")
        self.record(program, 1).path.rename(self.scratch / "old.heap")
        new = self.record(program, 3)
        totals = new.json()["totals"]
        page = data_of(new.report("--format", "html"))["stacks"]["figures"]
        both = data_of(self.heapledger("diff", "old.heap", new.path, "--format", "html").stdout)
        for metric, culprit in CULPRITS.items():
            with self.subTest(metric):
                key = metric.replace("-", "_")
                self.assertGreater(new.under(culprit, metric), 0.9 * totals[key])
                self.assertEqual(sum(value for _, value in new.folded(metric)), totals[key])
                self.assertEqual(sum(page[key]), totals[key])
                self.assertEqual(sum(both["stacks"]["figures"][key]), totals[key])
                diff = json.loads(self.heapledger("diff", "old.heap", new.path, "--metric", metric,
                                                  "--format", "json").stdout)
                self.assertEqual((diff["entries"][0]["name"], diff["new"]["totals"][key]),
                                 (culprit, totals[key]))
                gate = ("--max-growth", "50%", "--metric", metric)
                self.heapledger("check", "old.heap", "--baseline", new.path, *gate)
                failed = self.heapledger("check", new.path, "--baseline", "old.heap", *gate,
                                         status=1)
                self.assertRegex(failed.stdout, f"FAIL  {metric} .*\n.* {culprit} ")
        self.heapledger("check", new.path, "--max-pinned", "16M", "--max-untouched", "32M")
        self.heapledger("check", new.path, "--max-pinned", "8M", status=1)
        self.heapledger("check", new.path, "--max-untouched", "16M", status=1)
        # Only a child that is the largest so far is measured as it exits.
        family = self.record("sh", "-c", f"{program} 3; {program} 1; true")
        refused = self.heapledger("check", family.path, "--max-pinned", "1G", status=2)
        self.assertIn("not measured at the exit of dial", refused.stderr)

    def test_what_cannot_be_shown_is_refused_with_the_reason(self):
        (self.scratch / "calls.log").write_text("= Start\n@ [0x401000] + 0x5000 0x10\n= End\n")
        for options, reason in (
                (("--metric", "pinned"), "calls.log: the recording has no measurement"),
                (("--metric", "short-lived"), "--metric temporary"),
                (("--metric", "untouched", "--mapped"), "only the heap's pages"),
                (("--metric", "pinned", "--from", "1s"), "--moment"),
                (("--moment", "end"), "--metric pinned"),
                (("--metric", "short-lived", "--format", "pprof"), "no sample type"),
                (("--metric", "pinned", "--format", "massif"), "live bytes only")):
            with self.subTest(options):
                self.assertIn(reason,
                              self.heapledger("report", "calls.log", *options, status=2).stderr)

"""What the HTML report holds. test_browser_page.py checks what it shows."""
import base64
import gzip
import json
import os
import re
import shutil

from support import harness

FIGURES = ("peak", "peak_blocks", "live", "live_blocks", "allocated", "allocations", "temporary")


def data_of(page):
    return json.loads(gzip.decompress(base64.b64decode(re.search('id="data">(.*?)<', page)[1])))


class Page(harness.TestCase):
    def assert_sums_are_totals(self, data, totals):
        self.assertEqual({name: sum(data["stacks"]["figures"][name]) for name in FIGURES},
                         {name: totals[name] for name in FIGURES})

    def source_lines(self, recording, *options):
        sources = data_of(recording.report("--format", "html", *options))["sources"] or {}
        return [line for source in sources.values() for line in source["lines"]]

    def test_rows_add_up_to_the_totals_of_any_selection(self):
        program = self.compile("html/library.c")
        recording = self.record("sh", "-c", f"{program} 3; {program} 5")
        for options in ((), ("--full",), ("--filter", "shelve"), ("--wrapper", "shelve"),
                        ("--process", "sh"), ("--mapped",)):
            with self.subTest(options):
                self.assert_sums_are_totals(
                    data_of(recording.report("--format", "html", *options)),
                    recording.json(*options)["mapped" if "--mapped" in options else "totals"])

    def test_a_scan_brings_its_leaks_and_holders(self):
        recording = self.record(self.compile("html/library.c"), 3, flags=["--leaks"])
        scan = data_of(recording.report("--format", "html"))["scan"]
        self.assertEqual(sum(leak["amount"]["bytes"] for leak in scan["leaks"]),
                         recording.json()["totals"]["leaked"])
        self.assertIn(("shelf", 300000),
                      [(holder["name"], holder["retained"]["bytes"]) for holder in scan["holders"]])

    def test_a_comparison_holds_both_sides_of_each_metric(self):
        program = self.compile("html/library.c")
        old = self.record(program, 1)
        before = old.json()["totals"]
        old.path.rename(self.scratch / "old.heap")
        after = self.record(program, 3).json()["totals"]
        page = self.heapledger("diff", "old.heap", "test.heap", "--format", "html").stdout
        figures = data_of(page)["stacks"]["figures"]
        for name in ("peak", "live", "allocated", "allocations", "temporary"):
            self.assertEqual((sum(figures[f"old_{name}"]), sum(figures[name])),
                             (before[name], after[name]))

    def test_too_many_stacks_are_merged_and_no_figure_is_lost(self):
        recording = self.record(self.compile(harness.ROOT / "bench/workloads/paths.c"), 110000)
        data = data_of(recording.report("--format", "html", "--full"))
        self.assertGreater(data["stacks"]["counts"]["merged"], 0)
        self.assert_sums_are_totals(data, recording.json("--by", "process")["totals"])

    def test_source_comes_only_from_regular_source_files_of_bounded_size(self):
        source = self.scratch / "copy.c"
        shutil.copy(harness.PROGRAMS / "html/library.c", source)
        recording = self.record(self.compile(source), 1)
        lines = self.source_lines(recording)
        self.assertIn("    titles = malloc(300000);", lines)
        self.assertEqual(self.source_lines(recording, "--no-source"), [])

        text = source.read_bytes()
        source.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
        self.assertEqual(self.source_lines(recording), lines)
        source.write_bytes(text + b" " * (16 << 20))
        self.assertNotIn("    titles = malloc(300000);", self.source_lines(recording))
        source.unlink()
        os.mkfifo(source)
        self.assertNotIn("    titles = malloc(300000);", self.source_lines(recording))

    def test_a_file_that_is_not_named_like_source_is_not_read(self):
        notes, source = self.scratch / "private.txt", self.scratch / "names_it.c"
        notes.write_text("private\n" * 100)
        source.write_text(f'#include <stdlib.h>\n#line 50 "{notes}"\n'
                          "void *kept;\nint main(void) { kept = malloc(9); }\n")
        recording = self.record(self.compile(source))
        self.assertIn("private.txt:51", recording.report())
        self.assertNotIn("private", self.source_lines(recording))

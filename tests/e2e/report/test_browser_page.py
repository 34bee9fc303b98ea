"""Writes pages and JSON reports of the same recordings, for web/tests to compare in Chromium."""
import json

from support import harness
from support.node import needs_node

MARKUP = "</script><img src=x onerror=alert(1)>"
METRICS = ("peak", "live", "leaked", "allocated", "allocations", "temporary")


@needs_node
class Browser(harness.TestCase):
    def write_pages(self):
        program = self.compile("html/library.c")
        # Without debugging information, the name in the symbol table is the one shown.
        renamed = self.scratch / "renamed"
        self.execute("objcopy", "--strip-debug", f"--redefine-sym=oddly_named={MARKUP}", program,
                     renamed)
        # Shortening would take it for a C++ template.
        self.record(renamed, 2, MARKUP).report("-o", "markup.html", "--full")
        self.record("true").report("-o", "empty.html")
        self.record(self.compile("leaks/weak.c"), "everywhere",
                    flags=["--leaks"]).report("-o", "weak.html")
        annotated = self.record(self.compile("html/annotated.c", f"-I{harness.ROOT}/include"))
        annotated.report("-o", "annotated.html")
        annotated.report("-o", "pooled.html", "--pools")
        paths = self.compile(harness.ROOT / "bench/workloads/paths.c")
        self.record(paths, 110000).report("-o", "merged.html", "--full")

        old = self.record(program, 10, flags=["--leaks"])
        expected = {"heapledger": str(harness.HEAPLEDGER), "markup": MARKUP,
                    "old": old.json("--by", "function")}
        old.path.rename(self.scratch / "old.heap")
        new = self.record(program, 100, flags=["--leaks"])
        new.report("-o", "page.html")
        self.heapledger("diff", "old.heap", new.path, "-o", "diff.html")
        self.heapledger("diff", "old.heap", new.path, "--filter", "shelve", "-o", "filtered.html")
        for by in ("line", "function", "thread"):
            expected[by] = {metric: new.json("--by", by, "--metric", metric) for metric in METRICS}
        (self.scratch / "expected.json").write_text(json.dumps(expected))

    def browse(self, script):
        result = self.execute("node", "--test-reporter=spec", harness.ROOT / "web/tests" / script,
                              status=None, timeout=300)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_each_view_shows_the_figures_of_the_json_report(self):
        self.write_pages()
        self.browse("page.js")

    def test_narrowing_searching_and_moving_about(self):
        program = self.compile("html/branches.c", harness.PROGRAMS / "html/annex.c")
        library = self.compile("html/library.c")
        self.record(library, 1).path.rename(self.scratch / "old.heap")
        self.record(self.compile("html/templates.cpp")).path.rename(self.scratch / "cpp.heap")
        crowded = self.compile("html/crowded.c", f"-I{harness.ROOT}/include")
        self.record(crowded).path.rename(self.scratch / "crowded.heap")
        self.record(program).path.rename(self.scratch / "branches.heap")
        self.record("sh", "-c", f"{library} 20; exec {program}", flags=["--leaks"])
        self.heapledger("diff", "old.heap", "branches.heap", "-o", "diff.html")
        for name in ("test", "cpp", "crowded", "branches"):
            self.heapledger("report", f"{name}.heap", "-o", f"{name}.html")
        (self.scratch / "heapledger").symlink_to(harness.HEAPLEDGER)
        self.browse("exploring.js")

"""Whose code heads a Python stack, in every output."""
import gzip
import os
import re
import shutil
import unittest

from report.test_page import data_of
from support import harness, python_harness
from support.node import needs_node
from support.python_harness import PYTHON, setting

PACKAGES = "env/lib/python3.99/site-packages"
LIBRARY = """\
table = bytes(2_000_000)
def build(size):
    return inner(size)
def inner(size):
    return bytes(size)
def call(function):
    return function()
def main():
    return build(7_000_000)
"""
JOB = """\
import os, shelf
def load():
    return shelf.build({size})
def callback():
    return [bytes(1_000_000) for _ in range(4)]
def main():
    return load(), shelf.call(callback)
kept = main()
os._exit(0)
"""


def heading(entry):
    return entry["function"], os.path.basename(entry["file"] or ""), entry["line"], entry["via"]


def names(entry):
    return [frame["function"] for frame in entry["stack"]]


class TestCase(python_harness.TestCase):
    def setUp(self):
        super().setUp()
        (self.scratch / PACKAGES / "shelf").mkdir(parents=True)
        self.script(LIBRARY, f"{PACKAGES}/shelf/__init__.py")

    def python(self, *arguments, **options):
        return self.record(PYTHON, "-S", "-B", *arguments,
                           env={"PYTHONPATH": f"{self.scratch / PACKAGES}"}, **options)

    def job(self, size=5_000_000, **options):
        return self.python(self.script(JOB.format(size=size)), **options)

    def entries(self, recording, *options):
        return recording.json("--by", "line", "--top", "all", *options)["entries"]


class Headings(TestCase):
    def test_the_users_lines_head_what_packages_and_imports_allocate(self):
        recording = self.job()
        entries = self.entries(recording)
        self.assertEqual([heading(entry) for entry in entries[:3]],
                         [("load", "job.py", 3, "shelf.build"), ("callback", "job.py", 5, None),
                          ("<module>", "job.py", 1, "import shelf")])
        self.assertIn("[Python start-up]", [entry["function"] for entry in entries])
        self.assertEqual(names(recording.json()["entries"][1]), ["callback", "main", "<module>"])
        self.assertRegex(recording.result.stderr, r"load +job\.py:3 +via shelf\.build +\d")
        self.assertNotRegex(recording.result.stderr, "importlib|Stripped|line numbers|mapped by")

    def test_native_and_folded_show_both_languages_in_order(self):
        recording = self.job()
        shown = ";".join(reversed(names(recording.json("--native")["entries"][0])))
        self.assertRegex(shown, r"PyEval_EvalCode;.*load;.*shelf\.build;.*shelf\.inner;\w")
        folded = max(recording.folded("peak"), key=lambda line: line[1])[0]
        self.assertRegex(";".join(folded),
                         r"PyEval_EvalCode;.*;load;(.*;)?build;(.*;)?inner;\w")

    def test_without_code_of_the_users_a_package_heads(self):
        (self.scratch / "env/bin").mkdir()
        launcher = self.script("from shelf import main\nmain()\n", "env/bin/tool")
        self.script("from shelf import main\nmain()\n", f"{PACKAGES}/shelf/__main__.py")
        for arguments in [launcher], ["-m", "shelf"]:
            with self.subTest(arguments):
                entries = self.python(*arguments).json("--by", "line")["entries"]
                self.assertEqual([heading(entry) for entry in entries[:2]],
                                 [("shelf.inner", "__init__.py", 5, None),
                                  ("import shelf", "", None, None)])

    def test_a_command_string_is_the_users_but_a_generated_method_is_not(self):
        recording = self.python("-c", "import shelf\nkept = shelf.build(9_000_000)")
        self.assertEqual(heading(self.entries(recording)[0]),
                         ("<module>", "<string>", 2, "shelf.build"))
        recording = self.python(self.script("""\
            import collections
            Row = collections.namedtuple("Row", "a b c d e f g h")
            rows = [Row(*"abcdefgh") for _ in range(30000)]
            """))
        self.assertEqual(heading(self.entries(recording)[0]), ("<module>", "job.py", 3, None))

    def test_the_users_extension_heads_if_it_has_lines(self):
        script = self.script("import extension\nextension.make_table()\n")
        flags = "-shared", "-fPIC", f"-I{setting('INCLUDEPY')}"
        self.compile("python/extension.c", *flags, output="extension.so")
        entries = self.python(script).json()["entries"]
        self.assertEqual([heading(entry) for entry in entries[:2]],
                         [("make_table", "extension.c", 10, "PyList_New"),
                          ("make_table", "extension.c", 9, None)])
        self.assertEqual(names(entries[0]), ["make_table", "<module>"])
        self.execute("strip", "--strip-debug", "extension.so")
        self.assertEqual(heading(self.entries(self.python(script))[0]),
                         ("<module>", "job.py", 2, "make_table"))

    def test_a_program_that_embeds_python_heads_its_own_calls(self):
        library = python_harness.library()
        host = self.compile("python/extension.c", "-DHOST", f"-I{setting('INCLUDEPY')}", library,
                            f"-Wl,-rpath,{library.parent}")
        entries = self.entries(self.record(host, env={"PYTHONHOME": setting("prefix")}))
        self.assertEqual([heading(entry)[:3] for entry in entries[:3]],
                         [("main", "extension.c", 29), ("fill", "<string>", 1),
                          ("main", "extension.c", 28)])
        self.assertRegex(entries[2]["via"], "^Py_Initialize")

    def test_address_space_that_an_import_reserves_is_not_worth_a_mention(self):
        self.script("import mmap\nspace = mmap.mmap(-1, 1 << 28)\n", f"{PACKAGES}/roomy.py")
        for code, mentions in ("import roomy", 0), ("import mmap; m = mmap.mmap(-1, 1 << 28)", 1):
            self.assertEqual(self.python("-c", code).result.stderr.count("mapped by"), mentions)

    def test_no_python_records_a_native_program(self):
        recording = self.job(flags=["--no-python"])
        self.assertNotIn("job.py:", recording.report("--full"))
        self.assertGreater(recording.json()["mapped"]["peak"], 0)


class Outputs(TestCase):
    def test_filters_and_wrappers_take_the_names_that_are_shown(self):
        recording = self.job()
        for pattern in "shelf.build", "inner":
            self.assertEqual([entry["function"]
                              for entry in self.entries(recording, "--filter", pattern)], ["load"])
        self.assertEqual(heading(self.entries(recording, "--wrapper", "load")[0]),
                         ("main", "job.py", 7, "load"))
        for by in "file", "module":
            self.assertRegex(recording.report("--by", by), r"%  /\S*job\.py")

    def test_exports_and_the_page_have_pythons_lines(self):
        recording = self.job()
        self.assertIn("load (job.py:3)", recording.report("--format", "massif"))
        recording.report("-o", "job.pb.gz")
        self.assertIn(b"job.py", gzip.decompress((self.scratch / "job.pb.gz").read_bytes()))
        self.assertIn("return shelf.build(5000000)",
                      str(data_of(recording.report("--format", "html"))))

    def test_diff_and_check_name_the_line(self):
        self.job().path.rename(self.scratch / "old.heap")
        new = self.job(9_000_000).path
        self.assertRegex(self.heapledger("diff", "old.heap", new).stdout,
                         r"\+3\.81 MiB +load +job\.py:3")
        self.assertRegex(self.heapledger("check", new, "--max-peak", "1M", status=1).stdout,
                         r"load +job\.py:3")

    def test_a_sampled_run_has_the_same_headings(self):
        self.assertEqual(heading(self.entries(self.job(9_000_000, flags=["--sample", "64K"]))[0]),
                         ("load", "job.py", 3, "shelf.build"))

    def test_forked_workers_share_their_frames(self):
        recording = self.python(self.script("""\
            import os
            def work():
                return bytes(3_000_000)
            for _ in range(2):
                if not os.fork():
                    kept = work()
                    os._exit(0)
                os.wait()
            """))
        entry = recording.json("--metric", "live", "--full")["entries"][0]
        self.assertEqual(entry["live"] // 3_000_000, 2)

    def test_a_growing_line_is_named_after_a_kill_and_imports_are_not(self):
        recording = self.python(self.script("""\
            import decimal, json, os, time
            cache = []
            def remember():
                cache.append([str(n) for n in range(300)])
            for _ in range(150):
                remember()
                time.sleep(0.008)
            os.kill(os.getpid(), 9)
            """), status=137)
        growing = re.search(r"Growing\n(.*?)\n\n", recording.result.stderr, re.S)[1]
        self.assertRegex(growing, r"\A +\+[\d.]+ MiB +remember +job\.py:4")
        self.assertNotRegex(growing, "import|start-up")


class OtherLanguages(harness.TestCase):
    def heading(self, *command):
        recording = self.record(*command)
        report = recording.json("--by", "line")
        for module in report["modules"]:
            if module["path"].startswith("/tmp/perf-") and os.path.exists(module["path"]):
                self.addCleanup(os.remove, module["path"])
        return heading(report["entries"][0])

    def advised_flags(self, program, *arguments):
        summary = self.record(program, *arguments).result.stderr
        return re.search(rf"Record {program} (.*)\.\n", summary)[1].split()

    @needs_node
    def test_the_flags_that_node_is_advised_name_the_users_function(self):
        (self.scratch / "app.js").write_text(
            "function hoard() { return Buffer.alloc(50e6) }\nglobalThis.kept = hoard()\n")
        flags = self.advised_flags("node", "app.js")
        self.assertEqual(self.heading("node", *flags, "app.js")[:3], ("hoard", "app.js", 1))

    @unittest.skipUnless(shutil.which("javac"), "needs a JDK")
    def test_the_flags_that_java_is_advised_name_the_users_method(self):
        (self.scratch / "App.java").write_text("""
            public class App {
                static Object[] kept = new Object[20000];
                static void hoard(int i) { kept[i] = java.nio.ByteBuffer.allocateDirect(4096); }
                public static void main(String[] words) {
                    for (int i = 0; i < kept.length; i++) hoard(i);
                }
            }""")
        self.execute("javac", "App.java")
        flags = self.advised_flags("java", "App")
        function, _, _, via = self.heading("java", "-Xbatch", *flags, "App")
        self.assertEqual(function, "App.hoard")
        self.assertRegex(via, r"^java\.nio\.")

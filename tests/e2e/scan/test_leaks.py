"""What a scan at exit calls leaked, against the programs' own arithmetic and two other tools."""
import json
import os
import re
import shutil
import unittest

from support.harness import TestCase

NODE = 32
# The bytes that each scenario leaks directly, and through those.
C_LEAKS = {
    "nothing": (0, 0), "one": (100, 0), "many": (48000, 0), "list": (NODE, 9 * NODE),
    "tree": (NODE, 62 * NODE), "cycle": (NODE, 2 * NODE), "overwritten": (10, 0),
    "interior": (0, 0), "past_the_end": (100, 0), "hidden": (64, 0), "freed_owner": (77, 0),
    "before_the_top": (24, 0), "large": (1 << 20, 8), "resized": (5000, 0), "shrunk": (33, 0),
    "aligned": (428, 0), "strings": (12, 0), "in_storage": (0, 0), "mapped": (0, 0),
    "unmapped": (55, 0), "exits_holding": (41, 0), "exits_at_once": (NODE, NODE),
    "handler": (9, 0), "library": (0, 0), "joined": (4 * NODE, 16 * NODE),
    "still_running": (123, 0), "thread_exits": (NODE, 2 * NODE), "outlived": (NODE, 4 * NODE),
    "forked": (17, 0), "coroutine": (0, 0),
}
CPP_LEAKS = {
    "vector": (24, 400), "shared_cycle": (32, 32), "thrown": (256, 0), "reachable_map": (0, 0),
    "inside_objects": (0, 0), "empty_array": (0, 0), "in_threads": (32, 100),
}
SOURCES = {"leaks/leaky.c": C_LEAKS, "leaks/leaky_objects.cpp": CPP_LEAKS}
# LeakSanitizer does not scan mappings, switched stacks or at _exit.
BEYOND_SANITIZER = {"mapped", "forked", "coroutine", "exits_at_once"}
# Valgrind does not count the pointer that `new T[0]` returns, which is to the end of its block.
OTHERWISE_IN_VALGRIND = {"empty_array": (8, 0)}
QUICK_FOR_VALGRIND = {"cycle", "still_running"}


class LeakTest(TestCase):
    def scan(self, *command, flags=(), **options):
        self.recording = self.record(*command, flags=("--leaks", "-q", *flags), **options)
        return json.loads(self.leaks("--format", "json"))

    def leaks(self, *options):
        return self.heapledger("leaks", self.recording.path, *options).stdout


class Verdicts(LeakTest):
    def test_each_scenario_leaks_what_it_loses(self):
        for source, scenarios in SOURCES.items():
            program = self.compile(source, "-ldl")
            for name, expected in scenarios.items():
                with self.subTest(name):
                    report = self.scan(program, name)
                    leaks, totals = report["leaks"], report["totals"]
                    self.assertEqual((leaks["direct"]["bytes"], leaks["indirect"]["bytes"]),
                                     expected)
                    self.assertEqual(totals["leaked"], sum(expected))
                    self.assertTrue(leaks["complete"])
                    self.assertEqual(leaks["reachable"]["bytes"] + totals["leaked"]
                                     + leaks["suppressed"]["bytes"], totals["live"])

    def test_leak_sanitizer_agrees(self):
        for source, scenarios in SOURCES.items():
            program = self.compile(source, "-fsanitize=leak", "-DWIPE_STACK", "-ldl")
            for name in sorted(scenarios.keys() - BEYOND_SANITIZER):
                with self.subTest(name):
                    text = self.execute(program, name, status=None,
                                        env={"LSAN_OPTIONS": "symbolize=0"}).stderr
                    if "Sanitizer CHECK failed" in text:
                        self.skipTest("this LeakSanitizer crashes on it")
                    found = sum(map(int, re.findall(r"Sanitizer: (\d+) byte", text)))
                    self.assertEqual(found, sum(scenarios[name]))

    def test_valgrind_agrees(self):
        everything = os.environ.get("HEAPLEDGER_ALL_VALGRIND")
        for source, scenarios in SOURCES.items():
            names = scenarios.keys() if everything else scenarios.keys() & QUICK_FOR_VALGRIND
            program = self.compile(source, "-ldl") if names else None
            for name in sorted(names):
                with self.subTest(name):
                    text = self.execute("valgrind", "--undef-value-errors=no", program, name).stderr
                    found = [sum(int(number.replace(",", "")) for number in
                                 re.findall(rf"{kind} lost: ([\d,]+)", text))
                             for kind in ("definitely", "indirectly")]
                    self.assertEqual(tuple(found), OTHERWISE_IN_VALGRIND.get(name, scenarios[name]))

    def test_other_allocators_give_the_same_verdicts(self):
        for library in ("jemalloc", "tcmalloc", "mimalloc"):
            program = self.compile("leaks/leaky.c", "-Wl,--no-as-needed",
                                   self.library(f"lib{library}.so"), "-ldl")
            for name in ("many", "freed_owner", "still_running", "mapped", "large"):
                with self.subTest(library=library, name=name):
                    self.assertEqual(self.scan(program, name)["totals"]["leaked"],
                                     sum(C_LEAKS[name]))

    def test_words_left_on_the_stack_before_main_hide_no_leak(self):
        library = self.compile("leaks/early_leak.c", "-DLIBRARY", "-fPIC", "-shared",
                               output="libearly.so")
        program = self.compile("leaks/early_leak.c", "-Wl,--no-as-needed,-z,now", library)
        self.assertEqual(self.scan(program)["totals"]["leaked"], 123)

    def test_an_interpreter_has_no_false_leaks(self):
        script = "import json, threading; threading.Thread(target=json.loads, args=['[]']).start()"
        report = self.scan("/usr/bin/python3", "-c", script)
        self.assertGreater(report["leaks"]["reachable"]["blocks"], 10)
        self.assertEqual(report["totals"]["leaked"], 0)

    def test_sampling_makes_the_scan_partial(self):
        report = self.scan(self.compile("leaks/leaky.c", "-ldl"),
                           "in_storage", flags=("--sample", "64"))
        self.assertEqual(report["totals"]["leaked"], 0)
        self.assertFalse(report["leaks"]["complete"])
        self.assertIn("Partial scan", self.leaks())

    def test_live_blocks_are_not_called_leaks_without_a_scan(self):
        recording = self.record(self.compile("leaks/leaky.c", "-ldl"), "one")
        self.assertNotIn("leaked", recording.json()["totals"])
        self.assertIn("no leak scan", self.heapledger("leaks", recording.path, status=2).stderr)

    def test_a_killed_process_makes_the_scan_partial(self):
        report = self.scan("sh", "-c", "sh -c 'kill -9 $$'; exit 0")
        self.assertEqual(report["leaks"]["unscanned_processes"], 1)
        self.assertFalse(report["leaks"]["complete"])
        path = self.recording.path
        self.assertRegex(self.heapledger("check", path, "--max-leaked", "1G", status=2).stderr,
                         r"sh \(pid \d+\) ended without a leak scan")
        self.heapledger("run", "--leaks", "-o", "old.heap", self.compile("leaks/leaky.c", "-ldl"),
                        "one")
        self.assertIn("may only seem new or gone", self.heapledger("diff", "old.heap", path).stdout)
        sides = json.loads(self.heapledger("diff", "old.heap", path, "--format", "json").stdout)
        self.assertEqual([sides[side]["fully_scanned"] for side in ("old", "new")], [True, False])

    def test_the_parent_that_daemon_ends_is_scanned(self):
        for binding in ("now", "lazy"):
            program = self.compile("leaks/daemonizes.c", f"-Wl,-z,{binding}")
            report = self.scan(program, "succeeds", flags=["--wait"])
            self.assertEqual(report["totals"]["leaked"], 7 + 80)
            self.assertTrue(report["leaks"]["complete"])

    def test_a_process_that_fails_to_daemonize_is_judged_by_its_real_end(self):
        program = self.compile("leaks/daemonizes.c")
        self.assertEqual(self.scan(program, "fails")["totals"]["leaked"], 2222)
        self.assertFalse(self.scan(program, "fails_and_is_killed", status=137)["leaks"]["complete"])
        path = self.recording.path
        self.assertIn("leaks as scanned at", self.heapledger("diff", path, path).stdout)

    @unittest.skipUnless(shutil.which("strace") and shutil.which("gdb"), "needs strace and gdb")
    def test_it_works_under_a_tracer(self):
        program = self.compile("leaks/leaky.c", "-ldl")
        gdb = ["gdb", "-batch"]
        if self.execute("gdb", "--version").stdout.split("\n")[0].split()[-1].startswith("10."):
            gdb += ["-ex", "handle SIG33 nostop"]
        for tracer in (["strace", "-f", "-o", "trace"], [*gdb, "-ex", "run", "--args"]):
            with self.subTest(tracer[0]):
                self.scan(*tracer, program, "still_running")
                report = json.loads(self.leaks("--format", "json", "--process", "leaky"))
                self.assertEqual(report["totals"]["leaked"], 123)
                self.assertTrue(report["leaks"]["complete"])


class Wording(LeakTest):
    def test_the_summary_names_the_leak(self):
        program = self.compile("leaks/leaky.c", "-ldl")
        summary = self.record(program, "list", flags=["--leaks"]).result.stderr
        self.assertIn("Leaked: 32 B in 1 block, and 288 B more that only it points to", summary)
        self.assertRegex(summary, r"list_of +leaky.c:\d+")

    def test_a_path_starts_at_a_global_with_its_line(self):
        for compiler in ("g++", "clang++"):
            report = self.scan(self.compile("leaks/leaky_objects.cpp", compiler=compiler),
                               "reachable_map")
            root, = (holder for holder in report["leaks"]["holders"]
                     if holder["name"] == "app::registry")
            with open(root["file"]) as source:
                self.assertIn("*registry;", source.readlines()[root["line"] - 1])
            self.assertEqual(root["retained"], {"bytes": 48 + 100 * (64 + 1000), "blocks": 201})
            self.assertRegex(self.leaks(), r"held by `app::registry` \(leaky_objects.cpp:\d+\)")


class Suppressions(LeakTest):
    def setUp(self):
        super().setUp()
        self.program = self.compile("leaks/leaky.c", "-ldl")
        self.file = self.scratch / "lsan.supp"

    def test_files_are_read_as_people_save_them(self):
        self.scan(self.program, "list")
        text = "# known\n\nleak:list_of\n"
        for content in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"),
                        text.encode("utf-16"), b"  LEAK: list_of  # why", b"leak:^list*f$",
                        "leak:other\n".encode("utf-8-sig") + "leak:list_of".encode("utf-8-sig"),
                        b"leak:leaks/leaky.c", b"leak:other\rleak:/leaky$\r"):
            with self.subTest(content):
                self.file.write_bytes(content)
                report = self.recording.json("--suppressions", self.file)
                self.assertEqual(report["totals"]["leaked"], 0)
                self.assertEqual(report["leaks"]["suppressed"], {"bytes": 320, "blocks": 10})
        self.file.write_text("leak:^ist_of\nleak:list_o$\nleak:list?of\n")
        self.assertEqual(self.recording.json("--suppressions", self.file)["totals"]["leaked"], 320)

    def test_a_mistake_names_its_line(self):
        for line in ("list_of", "leak:", "race:list_of", "{"):
            self.file.write_text(f"leak:a\r\n\r\n{line}\n")
            result = self.heapledger("run", "--suppressions", self.file, "true", status=125)
            self.assertIn("lsan.supp:3: ", result.stderr)

    def test_the_recording_keeps_those_of_its_run(self):
        self.file.write_text("leak:list_of\n")
        report = self.scan(self.program, "list", flags=("--suppressions", self.file))
        self.assertEqual(report["totals"]["leaked"], 0)
        self.assertIn("10 blocks by leak:list_of", self.leaks())

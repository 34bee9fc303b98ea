"""`inspect`, against the tally of a program that nobody records."""
import json
import os
import sys

from support import harness, live
from support.node import needs_node

LOST, LOST_SIZE, PAGE_SIZE = 101, 504, 1000


class Inspection(live.TestCase):
    def start_program(self, *arguments, **options):
        self.program = self.compile("objects/unrecorded.cpp", "-pthread")
        self.process = self.start(self.program, *arguments, **options)
        self.tell(self.process, "grow", "grow")

    def inspect(self, target=None, *options, name="a.heap"):
        result = self.heapledger("inspect", target or self.process.pid, "-o", name, *options)
        self.summary = " ".join(result.stdout.split())
        return self.recording(name)

    def sites(self, recording, metric="live"):
        report = recording.json("--metric", metric, "--top", "all")
        return {entry["function"]: entry["value"] for entry in report["entries"]}

    def dump(self):
        self.execute("gcore", "-o", "core", self.process.pid)
        return self.scratch / f"core.{self.process.pid}"

    def test_only_what_no_root_holds_has_leaked_and_the_process_goes_on(self):
        self.start_program()
        saved = self.inspect()
        self.assertEqual(self.sites(saved, "leaked"), {"504 B blocks": LOST * LOST_SIZE})
        self.assertEqual(self.sites(saved)["Page"], 20 * PAGE_SIZE)
        self.assertRegex(self.summary, rf"^unrecorded \(pid {self.process.pid}\): .* in \d+ blocks,"
                                       r" .* free in the heap; it was held for ")
        self.assertIn("504 B blocks 101 blocks leaked", self.summary)
        self.assertIn("Page 20 blocks held by `pages` (unrecorded.cpp:", self.summary)
        leaks = " ".join(self.heapledger("leaks", saved.path, "--top", "all").stdout.split())
        for size, root in ((216, "a thread-local"), (232, "(`kept` on )?the stack"),
                           (296, "mapped memory"), (408, "the kernel"),
                           (344, "a thread-local of thread main")):
            self.assertRegex(leaks, rf"{size} B blocks 1 block held by {root}")
        self.tell(self.process, "grow")
        self.finish(self.process)

    def test_a_holder_is_given_only_its_own_bytes_and_counts_line_up(self):
        self.process = self.start(self.compile("objects/shelves.cpp"))
        self.tell(self.process, "ready?")
        saved = self.inspect()
        self.assertRegex(self.summary, r"std::string [\d,]+ blocks 992 KiB held by "
                                       r"`(shelves.titles|same_titles)` \S+ and other roots")
        rows = [line for line in saved.report("--by", "type").splitlines() if "%  " in line]
        self.assertGreater(len(rows), 3)
        self.assertEqual(len({line.index(" block") for line in rows}), 1, rows)

    def test_a_diff_of_two_shows_which_type_grows(self):
        self.start_program()
        self.inspect()
        self.tell(self.process, "grow", "grow", "grow")
        self.inspect(name="b.heap")
        diff = json.loads(self.heapledger("diff", "a.heap", "b.heap", "--format", "json").stdout)
        self.assertEqual([(entry["name"], entry["change"]) for entry in diff["entries"]],
                         [("Page", 30 * PAGE_SIZE)])
        text = self.heapledger("diff", "a.heap", "b.heap").stdout
        self.assertRegex(text, r"\+29.3 KiB +Page")
        self.assertNotRegex(text, "peak|allocations")

    def test_what_one_moment_cannot_tell_is_not_shown_and_passes_no_gate(self):
        self.start_program("--password=hunter2")
        saved = self.inspect()
        report = saved.json()
        self.assertEqual(set(report["totals"]),
                         {"live", "live_blocks", "leaked", "leaked_blocks", "pinned", "untouched"})
        self.assertNotIn("hunter2", json.dumps(report))
        self.assertNotRegex(saved.report() + saved.report("--rss"), "peak|allocations")
        for options in (["--metric", "peak"], ["--metric", "short-lived"], ["--growth"],
                        ["--from", "1s"], ["--format", "massif"], ["--by", "thread"]):
            self.assertIn("inspection", self.refusal("report", saved.path, *options))
        for limit in ("--max-peak", "--max-allocations", "--max-leaked", "--max-resident"):
            self.assertIn("inspection", self.refusal("check", saved.path, limit, "1000000000"))

    def test_resident_memory_adds_up_and_scattered_blocks_pin_it(self):
        self.start_program("scatter")
        saved = self.inspect()
        with open(f"/proc/{self.process.pid}/smaps_rollup") as file:
            kernels = int(file.read().split("Rss:")[1].split()[0]) * 1024
        self.assertAlmostEqual(saved.json()["resident"]["end"]["total"], kernels, delta=1 << 17)
        self.assertAlmostEqual(self.sites(saved, "pinned")["184 B blocks"], 15 * 1024 * 192,
                               delta=1 << 17)

    def test_a_core_gives_the_same_and_one_that_is_cut_calls_nothing_leaked(self):
        self.start_program()
        core, sites = self.dump(), self.sites(self.inspect())
        self.program.rename(self.scratch / "moved")
        saved = self.inspect(core, "--exe", "moved")
        self.assertEqual(self.sites(saved), sites)
        self.assertIn("held by `pages`", self.summary)
        self.assertNotIn("outside glibc's heap", self.summary)
        self.assertEqual(self.sites(saved, "leaked")["504 B blocks"], LOST * LOST_SIZE)
        self.assertIn("epoll sets", self.summary)
        for command in (["report", core], [core]):
            self.assertIn("heapledger inspect", self.refusal(*command))
        self.assertIn("choose another -o", self.refusal("inspect", core, "-o", core))

        # gcore writes the notes last, so this takes only the stack's segment away.
        with open(core, "r+b") as file:
            head = file.read(1 << 16)
            at = max(range(64, 64 + 56 * int.from_bytes(head[56:58], "little"), 56),
                     key=lambda at: int.from_bytes(head[at + 16:at + 24], "little", signed=True))
            file.seek(at + 8)
            file.write(os.path.getsize(core).to_bytes(8, "little"))
        report = self.inspect(core).json()
        self.assertIn("truncated", self.summary)
        self.assertEqual((report["complete"], report["totals"]["leaked"]), (False, 0))

    def test_another_allocator_makes_it_partial(self):
        self.start_program(env={"LD_PRELOAD": self.library("libjemalloc.so.2")})
        self.assertFalse(self.inspect().json()["complete"])
        self.assertIn("jemalloc", self.summary)

    def test_python_holds_its_blocks_from_arenas_of_its_own(self):
        script = "kept = [bytearray(5000) for _ in range(1000)]; print(flush=True); input()"
        self.process = self.start(sys.executable, "-S", "-c", script)
        self.process.stdout.readline()
        totals = self.inspect().json()["totals"]
        self.assertGreater(totals["live"], 5000000)
        self.assertLess(totals["leaked"], 5000)
        self.assertNotIn("outside glibc's heap", self.summary)

    def test_memory_that_the_program_mapped_is_not_passed_over(self):
        script = ("import mmap; kept = mmap.mmap(-1, 40 << 20, mmap.MAP_PRIVATE);"
                  "kept[::4096] = b'x' * 10240; print(flush=True); input()")
        self.process = self.start(sys.executable, "-S", "-c", script)
        self.process.stdout.readline()
        parts = self.inspect().json()["resident"]["end"]["parts"]
        self.assertAlmostEqual(parts["mappings"], 42 << 20, delta=2 << 20)
        self.assertRegex(self.summary, r"Another 4[0-4]\.\d MiB is outside glibc's heap")
        self.inspect(self.dump())
        self.assertRegex(self.summary, r"Up to another 4[0-6]\.\d MiB is outside glibc's heap")

    def test_bad_targets_are_refused(self):
        (self.scratch / "text").write_text("no core\n" * 20)
        for arguments, words in (([], "needs a process id"), (["1", "2"], "is a second"),
                                 (["text"], "text: is not a core file"),
                                 (["none"], "none: cannot open"), (["4194305"], "4194305"),
                                 (["text", "--exe", "none"], "--exe none")):
            self.assertIn(words, self.refusal("inspect", *arguments))
        self.assertEqual(os.listdir(self.scratch), ["text"])


@needs_node
class Page(live.TestCase):
    def test_the_page_has_only_what_is_known(self):
        process = self.start(self.compile("objects/unrecorded.cpp", "-pthread"))
        for name in ("a.heap", "b.heap"):
            self.tell(process, "grow", "grow")
            self.heapledger("inspect", process.pid, "-o", name)
        self.heapledger("report", "b.heap", "-o", "page.html")
        self.heapledger("diff", "a.heap", "b.heap", "-o", "diff.html")
        result = self.execute("node", "--test-reporter=spec",
                              harness.ROOT / "web/tests/inspection.js", status=None)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

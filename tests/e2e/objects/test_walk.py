"""The walk of glibc's heap, against the recorder's blocks and malloc_usable_size()."""
import json
import os
import signal

from support import harness, live

SHOW_WALK = harness.BUILD / "tests/show_walk"


class Walk(live.TestCase):
    def churn(self, *arguments, flags=(), recorded=True, **options):
        """Starts churn.c, and keeps its pid, the number of its own blocks and its ledger."""
        folder = self.scratch / f"{len(os.listdir(self.scratch))}.heap"
        prefix = (harness.HEAPLEDGER, "run", "-o", folder, "--") if recorded else ()
        program = self.compile("objects/churn.c", *flags, output=folder.stem)
        process = self.start(*prefix, program, *arguments, **options)
        self.addCleanup(process.communicate, timeout=60)
        self.pid, self.tally = map(int, process.stdout.readline().split())
        self.ledger = list(self.scratch.glob(f"{folder.name}*/ledger"))

    def walk(self, target=None):
        return json.loads(self.execute(SHOW_WALK, target or self.pid, *self.ledger).stdout)

    def assert_exact(self, target=None):
        walk = self.walk(target)
        self.assertEqual([walk[key] for key in ("problems", "missed", "invented", "wrong_sizes")],
                         [[], [], [], 0])
        self.assertEqual(walk["right_sizes"], self.tally)
        return walk

    def test_threads_with_several_heaps_and_odd_mappings(self):
        self.churn(1, "heaps", "mapped")
        walk = self.assert_exact()
        self.assertGreater(walk["arenas"], 1)
        self.assertGreater(walk["mapped"], 3)

    def test_a_core_of_the_same_moment(self):
        self.churn(2, "mapped", "sbrk", env={"MALLOC_ARENA_MAX": "2"})
        self.execute("gcore", "-o", "core", self.pid)
        self.assertEqual(self.assert_exact(f"core.{self.pid}")["free"], self.assert_exact()["free"])

    def test_a_break_that_is_shared_and_then_blocked(self):
        self.churn(3, "sbrk", "blocked", flags=["-no-pie"])
        self.assert_exact()

    def test_a_static_executable(self):
        self.churn(4, "sbrk", flags=["-static"])
        self.assert_exact()

    def test_a_forked_child_has_the_caches_of_threads_that_it_lacks(self):
        self.churn(5, "fork", env={"MALLOC_ARENA_MAX": "1"})
        walk = self.walk()
        self.assertEqual((walk["problems"], walk["missed"]), ([], []))
        # An empty cache is only zeros, which no thread is left to vouch for.
        self.assertLessEqual(len(walk["invented"]), 1)

    def test_an_overflow_is_named_and_costs_only_its_victim(self):
        self.churn(6, "overflow")
        walk = self.walk()
        self.assertRegex(walk["problems"][0], "corrupt: the header of a chunk at 0x")
        self.assertEqual((len(walk["missed"]), walk["invented"]), (1, []))
        self.assertTrue(walk["may_settle"])

    def test_a_list_that_loops_is_named(self):
        self.churn(7, "loop", recorded=False)
        self.assertRegex(self.walk()["problems"][0], "corrupt: a list of free chunks at 0x")

    def test_another_allocator_is_named(self):
        self.churn(8, recorded=False, env={"LD_PRELOAD": self.library("libjemalloc.so.2")})
        self.assertRegex(self.walk()["problems"][0], "it uses jemalloc")


class OlderBlocks(live.TestCase):
    def test_attach_takes_them_for_live_heap_and_follows_their_pointers(self):
        program = self.start(self.compile("objects/older.c"))
        program.stdout.readline()
        attach = self.start(harness.HEAPLEDGER, "attach", program.pid, "-o", "app.heap")
        self.assertIn("attached to", attach.stderr.readline())
        self.tell(program, "go")
        self.heapledger("leaks", program.pid, status=None)
        attach.send_signal(signal.SIGINT)
        self.finish(attach)
        recording = self.recording("app.heap")
        self.assertEqual(recording.json()["totals"]["leaked"], 7000)
        self.assertIn("`table`", self.heapledger("leaks", recording.path, status=None).stdout)
        parts = recording.json("--rss")["resident"]["end"]["parts"]
        for part, megabytes in (("heap", 8), ("allocator", 4), ("mappings", 2)):
            self.assertAlmostEqual(parts[part] / 2 ** 20, megabytes, delta=0.5, msg=part)
        self.assertIn("from before the recording", recording.report("--rss"))

"""Scans of real processes that hold random pointer graphs, against the definitions."""
import json
import os
from collections import defaultdict

from support.harness import TestCase

# A block belongs to the first kind of root that reaches it.
KINDS = ({"first_global", "second_global"}, {"thread_local"}, {"stack"}, {"mapping"})


class Graph:
    def __init__(self, lines):
        self.sizes, self.targets, self.weak_targets = {}, defaultdict(set), defaultdict(set)
        for first, second, third in map(str.split, lines):
            if first == "block":
                self.sizes[second] = int(third)
            else:
                (self.targets if second == "->" else self.weak_targets)[first].add(third)

    def reach(self, starts, without=None):
        found, more = set(), set(starts) - {without}
        while more:
            found |= more
            more = {target for node in more for target in self.targets[node]} - found - {without}
        return found

    def size(self, nodes):
        return sum(self.sizes.get(node, 0) for node in nodes)

    def retained(self):
        """By node, what would be lost without it."""
        result, taken = {}, set()
        for roots in KINDS:
            own = self.reach(roots) - taken
            result.update({node: self.size(own - self.reach(roots, node)) for node in own})
            taken |= own
        return {node: size for node, size in result.items() if size}

    def possibly_held(self):
        held = sure = self.reach(set().union(*KINDS))
        while more := {target for node in held for target in self.weak_targets[node]} - held:
            held = self.reach(held | more)
        return held - sure

    def leaked(self):
        return self.sizes.keys() - self.reach(set().union(*KINDS)) - self.possibly_held()

    def heads(self):
        """The lost blocks, or cycles of them, that no other leads to."""
        leaked = self.leaked()
        above = {block: frozenset(other for other in leaked if block in self.reach({other}))
                 for block in leaked}
        return {above[block] for block in leaked if above[block] <= self.reach({block})}


def node_of(holder):
    if holder["kind"] in ("blocks", "global"):
        return holder["name"].replace("make_", "")
    return holder["kind"]


def is_of_program(holder):
    """An allocator and libc have blocks of their own."""
    if holder["kind"] == "blocks":
        return holder["name"].startswith("make_")
    if holder["kind"] == "global":
        return holder["name"] in KINDS[0]
    return holder["kind"] != "runtime"


class RandomGraphs(TestCase):
    SEEDS = int(os.environ.get("HEAPLEDGER_GRAPHS", 30))
    LINKING = ()

    def check(self, graph, report):
        leaked = {entry["function"].replace("make_", ""): entry["leaked"]
                  for entry in report["entries"]}
        self.assertEqual(leaked, {block: graph.sizes[block] for block in graph.leaked()})
        self.assertEqual({row["name"].replace("make_", ""): row["bytes"]
                          for row in report["leaks"]["possibly_held_sites"]},
                         {block: graph.sizes[block] for block in graph.possibly_held()})

        # Any one block of each head may be called direct.
        sums = {0}
        for head in graph.heads():
            sums = {before + graph.sizes[block] for before in sums for block in head}
        direct, indirect = report["leaks"]["direct"], report["leaks"]["indirect"]
        self.assertEqual(direct["blocks"], len(graph.heads()))
        self.assertIn(direct["bytes"], sums)
        self.assertEqual(direct["bytes"] + indirect["bytes"], graph.size(graph.leaked()))

        self.assertEqual({node_of(holder): holder["retained"]["bytes"]
                          for holder in report["leaks"]["holders"]
                          if not holder["shared"] and is_of_program(holder)},
                         graph.retained())

    def test_leaks_and_retained_sizes_match_exactly(self):
        program = self.compile("leaks/random_graph.c", *self.LINKING)
        recording = self.record("sh", "-c", f'for n in $(seq {self.SEEDS}); do '
                                f'{program} $n >$n & echo $!; wait; done', flags=("--leaks", "-q"))
        pids = recording.result.stdout.split()
        self.assertEqual(len(pids), self.SEEDS)
        for seed, pid in enumerate(pids, 1):
            with self.subTest(seed=seed):
                graph = Graph((self.scratch / str(seed)).read_text().splitlines())
                self.check(graph, json.loads(self.heapledger(
                    "leaks", recording.path, "--pid", pid, "--format", "json", "--top", "all",
                    "--wrapper", "allocate"
                ).stdout))


class UnderJemalloc(RandomGraphs):
    LINKING = ("-Wl,--no-as-needed", "-ljemalloc")

    def test_the_keys_in_its_thread_storage_hide_no_leak(self):
        recording = self.record(self.compile("leaks/vast.c", *self.LINKING), flags=["--leaks"])
        self.assertEqual(recording.under("lose", "leaked"), 10 * (256 << 20))


class UnderTcmalloc(RandomGraphs):
    LINKING = ("-Wl,--no-as-needed", "-ltcmalloc")


class UnderMimalloc(RandomGraphs):
    LINKING = ("-Wl,--no-as-needed", "-lmimalloc")

    def setUp(self):
        super().setUp()
        self.library("libmimalloc.so")

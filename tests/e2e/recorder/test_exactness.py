"""The recorder's figures equal those of Valgrind and of a plain model."""
import collections
import random
import re

from support import recorder_harness

FIGURES = ("allocations", "allocated", "live", "live_blocks", "temporary", "peak", "peak_blocks")
ALLOCATING = ("malloc", "calloc", "posix_memalign", "aligned_alloc", "memalign", "valloc",
              "pvalloc")
RESIZING = ("realloc", "reallocarray")
TOO_MUCH = (1 << 64) - 4  # With less, musl 1.2.2's aligned_alloc crashes instead of failing.


class Model:
    """Keeps every block, and copies every account at each new peak."""

    def __init__(self, realloc_frees):
        self.realloc_frees = realloc_frees
        self.accounts = collections.defaultdict(collections.Counter)
        self.blocks, self.newest, self.peak = {}, {}, 0

    def play(self, thread, path, call, slot, size):
        was_held = slot in self.blocks
        if was_held and size != TOO_MUCH:
            block = self.blocks.pop(slot)
            self.accounts[block["path"]].update(live=-block["size"], live_blocks=-1,
                                                temporary=int(self.newest.get(thread) is block))
        if call == "free":
            return
        self.newest[thread] = None
        if size == TOO_MUCH or (was_held and size == 0 and self.realloc_frees):
            return
        self.blocks[slot] = self.newest[thread] = {"path": path, "size": size}
        self.accounts[path].update(allocations=1, allocated=size, live=size, live_blocks=1)
        heap = sum(block["size"] for block in self.blocks.values())
        if heap > self.peak:
            self.peak = heap
            for account in self.accounts.values():
                account["peak"], account["peak_blocks"] = account["live"], account["live_blocks"]


def random_history(seed, threads, realloc_frees):
    """Returns the text for history.c, and the model that has played it."""
    draw, model, lines = random.Random(seed), Model(realloc_frees), []
    paths = ["".join(draw.choices("abc", k=draw.randint(1, 6))) for _ in range(25)]
    slot = thread = 0
    for _ in range(4000):
        if draw.random() < 0.7:
            slot, thread = draw.randrange(100), draw.randrange(threads)
        call = draw.choice(RESIZING + (("free",) * 4 if slot in model.blocks else ALLOCATING))
        size = 4 * draw.randrange(draw.choice((1, 8, 8, 130, 300, 5000, 60000)))
        if draw.random() < 0.05 and call != "free":
            size = TOO_MUCH
        step = thread, draw.choice(paths), call, slot, size
        model.play(*step)
        lines.append(" ".join(map(str, step)) + "\n")
    return "".join(lines), model


class AgainstModel(recorder_harness.TestCase):
    SEEDS = range(4)
    REALLOC_FREES = True  # For a size of zero.

    def compare(self, seed, threads, figures):
        history, model = random_history(seed, threads, self.REALLOC_FREES)
        recording = self.trace(self.build("history.c"), input=history)
        found = collections.defaultdict(collections.Counter)
        for names, entry in recording.stacks:
            path = "".join(name[4:] for name in names if name.startswith("via_"))
            if path:
                found[path].update({figure: entry[figure] for figure in FIGURES})
        self.assertEqual(*({path: {figure: account[figure] for figure in figures}
                            for path, account in accounts.items()}
                           for accounts in (found, model.accounts)), f"seed {seed}")
        self.temporary = [sum(account["temporary"] for account in accounts.values())
                          for accounts in (found, model.accounts)]
        return recording.whole["totals"]["peak"], model.peak

    def test_every_figure_of_every_stack_equals_the_models(self):
        for seed in self.SEEDS:
            self.assertEqual(*self.compare(seed, 1, FIGURES))

    def test_blocks_freed_on_other_threads_return_to_their_stack(self):
        for seed in self.SEEDS:
            found, expected = self.compare(seed, 4, FIGURES[:4])
            # A thread's newest block is known by its address, which another thread may reuse.
            self.assertIn(self.temporary[0] - self.temporary[1], range(4))
            self.assertAlmostEqual(found, expected, delta=expected / 100)


class AgainstValgrind(recorder_harness.TestCase):
    def valgrind(self, *command):
        valgrind = "valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no"
        summary = self.execute(*valgrind, "--undef-value-errors=no", *command).stderr
        found = re.search(r"in use at exit: (?P<live>\d+) bytes in (?P<live_blocks>\d+) blocks.*"
                          r"usage: (?P<allocations>\d+) allocs \d+ frees (?P<allocated>\d+) bytes",
                          summary.replace(",", ""), re.DOTALL)
        self.execute(*valgrind, "--tool=massif", "--peak-inaccuracy=0", "--heap-admin=0",
                     "--depth=1", "--massif-out-file=massif", *command)
        heaps = re.findall(r"mem_heap_B=(\d+)", (self.scratch / "massif").read_text())
        return {"peak": max(map(int, heaps)),
                **{name: int(value) for name, value in found.groupdict().items()}}

    def compare(self, *command, tolerance=0):
        report = self.trace(*command).whole
        # Each library with TLS, the recorder too, adds 16 bytes to a block of every new thread.
        added = 16 * (report["processes"][0]["threads"] - 1)
        for name, value in self.valgrind(*command).items():
            found = report["totals"][name] - (added if name == "live" else 0)
            self.assertAlmostEqual(found, value, msg=name, delta=value * tolerance)

    def test_a_c_program_has_valgrinds_figures(self):
        self.compare(self.build("amounts.c"), "mixed_calls")

    def test_a_cxx_program_has_valgrinds_figures(self):
        program = self.build("operators.cpp", "-DWITH_CONTAINERS")
        # An older Valgrind does not know the aligned operators, and sees them rounded.
        version = re.findall(r"\d+", self.execute("valgrind", "--version").stdout)
        forms = ["forms"] if tuple(map(int, version)) >= (3, 18) else []
        self.compare(program, "containers", *forms, "exceptions")

    def test_busy_threads_are_within_a_hundredth(self):
        self.compare(self.build("amounts.c"), "busy_threads", tolerance=0.01)

    def test_fifty_small_threads_are_within_a_hundredth(self):
        self.compare(self.build("amounts.c"), "fifty_small_threads", tolerance=0.01)


class Details(recorder_harness.TestCase):
    def test_sizes_beyond_32_bits_are_kept_whole(self):
        recording = self.trace(self.build("amounts.c"), "huge_blocks")
        size = 4 << 30
        self.assert_sums(recording, {"huge_blocks": size, "huge_blocks;keep": size})
        self.assert_sums(recording, {"huge_blocks": 4 * size + 4099, "shrink": size + 3},
                         "allocated")
        self.assertEqual(recording.whole["totals"]["peak"], size + 4097)

    def test_threads_blocks_add_up_at_the_peak_only_if_they_were_live_together(self):
        for scenario, mebibytes in (("few_take_turns", 1), ("many_take_turns", 1),
                                    ("few_meet_after_turns", 4), ("many_meet_after_turns", 80)):
            with self.subTest(scenario):
                peak = self.trace(self.build("amounts.c"), scenario).whole["totals"]["peak"]
                self.assertEqual(round(peak / 2**20), mebibytes)

    def test_errno_is_what_the_allocator_left(self):
        recording = self.trace(self.build("amounts.c"), "errno_values")
        self.assert_sums(recording, {"watch_errno": 8}, "allocations")

    def test_blocks_go_to_the_name_that_their_thread_had(self):
        recording = self.trace(self.build("amounts.c"), "named_threads")
        entries = recording.json("--by", "thread", "--metric", "live")["entries"]
        self.assertEqual({entry["thread"]: entry["live"] for entry in entries
                          if not entry["main_thread"]},
                         {"reader": 6000, "compressor": 5000, "log": 1500, "amounts": 21,
                          "from outside": 7})

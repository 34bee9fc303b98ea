"""Memory that the program maps itself is booked by stack, apart from the heap."""
import collections
import mmap
import random

from support.recorder_harness import TestCase

PAGE = mmap.PAGESIZE
OWNERS = ("map_first", "map_second", "map_third", "move", "map_one_byte_of_file", "grow_by_sbrk",
          "grow_by_brk")


class PageModel:
    """Plays a random history on a list of pages, each None or (owner, the step that mapped it)."""

    def __init__(self, seed, size, steps):
        self.random = random.Random(seed)
        self.pages = [None] * size
        self.script = []
        self.allocated = collections.Counter()
        self.peak = {}
        for step in range(steps):
            self.play(step)

    def live(self):
        counts = collections.Counter(page[0] for page in self.pages if page)
        return {owner: count * PAGE for owner, count in counts.items()}

    def span(self):
        count = self.random.randint(1, self.random.choice([3, 40]))
        return self.random.randrange(len(self.pages) - count), count

    def play(self, step):
        verb = self.random.choice(["map_second", "map_third", "move", "unmap"])
        (first, count), (target, new_count) = self.span(), self.span()
        if verb == "move":
            source = set(self.pages[first:first + count])
            overlaps = first < target + new_count and target < first + count
            # The kernel moves only what lies within one mapping.
            if overlaps or len(source) > 1 or None in source:
                return
        else:
            target, new_count = first, count
        self.script.append(f"{verb} {first} {count} {target} {new_count}\n")
        self.pages[first:first + count] = [None] * count
        if verb != "unmap":
            self.pages[target:target + new_count] = [(verb, step)] * new_count
            self.allocated[verb] += new_count * PAGE
        self.peak = max(self.peak, self.live(), key=lambda sizes: sum(sizes.values()))


class Mappings(TestCase):
    def play(self, *scenario, **options):
        recording = self.record(self.build("mapping_history.c"), *scenario, **options)
        self.assert_complete(recording.json())
        return recording

    def by_owner(self, recording, metric="live"):
        sums = collections.Counter()
        for stack, value in recording.folded(metric, "--mapped"):
            sums[next((name for name in stack if name in OWNERS), "other")] += value
        return dict(sums)

    def test_pieces_stay_with_the_stack_that_mapped_them(self):
        self.assertEqual(self.by_owner(self.play("pieces")),
                         {"map_first": 65 * PAGE, "map_second": 20 * PAGE, "move": 300 * PAGE,
                          "map_one_byte_of_file": PAGE})

    def test_heap_and_mappings_are_counted_apart(self):
        report = self.play("pieces").json()
        self.assertEqual((report["totals"]["live"], report["totals"]["peak"]), (8 << 20, 8 << 20))
        self.assertEqual((report["mapped"]["live"], report["mapped"]["peak"]),
                         (386 * PAGE, 386 * PAGE))

    def test_huge_pages_count_whole_as_in_the_kernels_list(self):
        recording = self.play("huge_pages", status=None)
        if recording.result.returncode == 77:
            self.skipTest("the kernel has no huge pages")
        self.assertEqual(recording.json()["mapped"]["live"], int(recording.result.stdout))

    def test_an_aligned_file_keeps_its_small_pages(self):
        self.assertEqual(self.by_owner(self.play("file_where_a_huge_page_could_be")),
                         {"other": PAGE})

    def test_failed_calls_change_nothing(self):
        self.assertEqual(self.by_owner(self.play("failures")), {"map_first": 8 * PAGE})

    def test_program_break_is_followed_both_ways(self):
        # Newer releases of qemu leave the break of a PIE no room to grow.
        recording = self.trace(self.build("mapping_history.c", "-no-pie"), "program_break")
        self.assertEqual(self.by_owner(recording), {"grow_by_sbrk": 40000, "grow_by_brk": 5000})
        self.assertEqual(self.by_owner(recording, "peak"), {"grow_by_sbrk": 50000})

    def test_forked_child_leaves_its_parents_figures_alone(self):
        self.assertEqual(self.by_owner(self.play("in_forked_child")),
                         {"map_first": 10 * PAGE, "map_second": 2 * PAGE})

    def test_unmapped_range_is_still_free_to_map_again(self):
        self.assertEqual(self.by_owner(self.play("map_again_in_place")),
                         {"map_second": 4096 * PAGE})

    def test_late_unmapping_spares_another_threads_new_mapping(self):
        self.assertEqual(self.by_owner(self.play("racing_threads")), {"map_first": 240 * PAGE})

    def test_stacks_add_up_to_a_peak_that_threads_raced_to(self):
        children = self.play("racing_to_peaks").json()["processes"][1:]
        self.assertEqual({child["mapped"]["peak"] for child in children}, {605 * PAGE})

    def test_random_histories_match_a_model_of_pages(self):
        for seed in range(6):
            with self.subTest(seed=seed):
                model = PageModel(seed, size=600, steps=20 * 3 ** seed)
                recording = self.play("obey", len(model.pages), input="".join(model.script))
                self.assertEqual(self.by_owner(recording), model.live())
                self.assertEqual(self.by_owner(recording, "allocated"), model.allocated)
                self.assertEqual(self.by_owner(recording, "peak"), model.peak)

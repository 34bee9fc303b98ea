"""The sample of sizes, lifetimes and resizes, against what the program knows of itself."""
from support import harness, python_harness

SIZES = (24, 300, 5000, 1 << 20)


def bars(entry, kind):
    return {(bar["least"], bar["most"]): bar["blocks"]
            for bar in entry["histograms"].get(kind, {"bars": []})["bars"]}


def by_function(recording):
    report = recording.json("--by", "function", "--metric", "allocations", "--top", "all")
    return {entry["function"]: entry for entry in report["entries"]}


class ShapesTest(harness.TestCase):
    def shapes(self, *arguments, flags=(), **options):
        program = self.compile("waste/shapes.c", "-fno-builtin", "-O1")
        return self.record(program, *arguments, flags=("-q", *flags), **options)

    def mix(self, rounds, seed, **options):
        recording = self.shapes("mix", rounds, seed, **options)
        *counts, short_lived = map(int, recording.result.stdout.split())
        sizes = {(size, size): count for size, count in zip(SIZES, counts) if count}
        return by_function(recording), sizes, short_lived

    def test_a_small_program_is_exact(self):
        found, sizes, short_lived = self.mix(450, 1)
        self.assertEqual(bars(found["varied"], "sizes"), sizes)
        self.assertEqual(found["varied"]["short_lived"], short_lived)
        self.assertEqual(bars(found["periodic"], "sizes"), {(40, 40): 225, (400, 400): 225})

    def test_a_long_run_is_close_and_shows_rare_sizes(self):
        for seed, flags in ((1, ()), (2, ()), (3, ("--sample", "1K"))):
            with self.subTest(seed=seed, flags=flags):
                found, sizes, short_lived = self.mix(1000000, seed, flags=flags)
                estimated = bars(found["varied"], "sizes")
                self.assertEqual(set(estimated), set(sizes))
                # The picks are seeded. Those of --sample are not, and 0.1 is ten standard errors.
                margin = 0.1 if flags else 0.4
                for size, count in sizes.items():
                    self.assertAlmostEqual(estimated[size] / count, 1, delta=margin, msg=size)
                self.assertAlmostEqual(found["varied"]["short_lived"] / short_lived, 1,
                                       delta=margin / 1.5)
                self.assertAlmostEqual(bars(found["periodic"], "sizes")[40, 40] / 500000, 1,
                                       delta=margin)

    def test_a_short_life_is_counted_in_the_makers_allocations(self):
        found = by_function(self.shapes("lives"))
        self.assertEqual([found[name]["short_lived"]
                          for name in ("just_short", "just_long", "handed_over")], [1, 0, 1])
        self.assertEqual(found["just_short"]["temporary"], 0)
        self.assertGreater(found["sleeper"]["histograms"]["lifetimes_ns"]["median"], 18e6)

    def test_resizes_are_counted_late_in_a_run_and_survive_a_kill(self):
        for warm_up, flags in ((0, ()), (200000, ()), (0, ("--sample", "1"))):
            with self.subTest(warm_up=warm_up, flags=flags):
                found = by_function(self.shapes("grow", warm_up, flags=flags, status=None))
                for name, steps, size in (("creeping", 300, 4816), ("doubling", 8, 4096),
                                          ("shrinking", 200, 16), ("unfinished", 2000, 16008)):
                    self.assertEqual(bars(found[name], "resizes"), {(steps, steps): 1}, name)
                    self.assertEqual(bars(found[name], "final_sizes"), {(size, size): 1}, name)

    def test_advice_is_given_only_where_it_fits(self):
        recording = self.shapes("grow", 0, status=None)
        text = recording.report("--metric", "allocated")
        self.assertIn("301 blocks of 16 B to 4.70 KiB", text)
        self.assertIn("resized 300 times each, to 4.70 KiB: reserve that, or double\n", text)
        self.assertIn("resized 8 times each, to 4.00 KiB: reserve that\n", text)
        self.assertIn("resized 200 times each, to 16 B\n", text)
        self.assertIn("are from a sample", text)

    def test_a_child_follows_its_own_blocks(self):
        found = by_function(self.shapes("forks"))
        self.assertEqual(bars(found["doubling"], "resizes"), {(8, 8): 1})
        self.assertEqual(bars(found["sleeper"], "lifetimes_ns"), {})

    def test_a_strict_sandbox_is_survived(self):
        recording = self.shapes("sandboxed", status=None)
        if recording.result.returncode == 77:
            self.skipTest("a seccomp filter is in force already")
        self.assertEqual(recording.result.returncode, 0)
        self.assertEqual(by_function(recording)["filler"]["short_lived"], 200000)


class PythonShapesTest(python_harness.TestCase):
    def test_objects_are_sampled(self):
        script = self.script("""
            def make():
                for _ in range(100000):
                    first = bytes(200)
                    second = bytes(200)
                    del first, second
            make()
            """)
        entry = by_function(self.record(python_harness.PYTHON, "-S", script, flags=("-q",)))["make"]
        self.assertIn((233, 233), bars(entry, "sizes"))
        self.assertGreater(entry["short_lived"], 0.9 * entry["allocations"])

"""Sampled figures against those that the program is known to have.

Sites are independent, as the sample points have no memory. Each of the 24 statistical checks below
fails by chance with a probability under RISK, by a bound that assumes no normal distribution.
"""
import math
import os

from support import harness

RUNS = int(os.environ.get("HEAPLEDGER_SAMPLED_RUNS", 40))
INTERVAL = 4096
RISK = 1e-8
# The blocks of each function in mixture.c, and their size.
SITES = {"tiny": (40000, 8), "zeroed": (4000, 200), "resized": (1000, 1000), "aligned": (400, 4096),
         "large": (40, 20000), "rare": (20, 300), "in_thread": (4000, 100)}


def bernstein_margin(blocks, size, interval=INTERVAL):
    """How far the estimated number of so many blocks can be from it."""
    weight = 1 / -math.expm1(-(size + 1) / interval)
    log = math.log(2 / RISK)
    return weight * log / 3 + math.sqrt((weight * log / 3) ** 2 + 2 * blocks * (weight - 1) * log)


def most_misses(trials, chance):
    tail, misses = 0, trials
    while tail < RISK:
        tail += math.exp(math.lgamma(trials + 1) - math.lgamma(misses + 1) -
                         math.lgamma(trials - misses + 1) + misses * math.log(chance) +
                         (trials - misses) * math.log(1 - chance))
        misses -= 1
    return misses + 1


class SamplingTest(harness.TestCase):
    def sample(self, program):
        report = self.record(program, flags=("-q", "--sample", "4K")).json(
            "--by", "function", "--metric", "allocated")
        found = {entry["function"]: entry for entry in report["entries"]}
        unseen = {"allocated": 0, "live": 0, "allocations": 0, "error": {"allocated": 4 * INTERVAL}}
        return {name: found.get(name, unseen) for name in SITES}

    def test_estimates_centre_on_the_truth_and_keep_to_their_error(self):
        program = self.compile("live/mixture.c")
        runs = [self.sample(program) for _ in range(RUNS)]
        misses = 0
        for name, (count, size) in SITES.items():
            for figure, blocks, unit in (("allocated", count, size), ("live", count // 2, size),
                                         ("allocations", count, 1)):
                # Rounding may cost a block in each run, and a thousandth of each weight.
                rounding = RUNS * (blocks / 1000 + (unit == 1))
                self.assertAlmostEqual(sum(run[name][figure] for run in runs) / unit, RUNS * blocks,
                                       delta=bernstein_margin(RUNS * blocks, size) + rounding,
                                       msg=f"{figure} of {name}")
            misses += sum(abs(run[name]["allocated"] - count * size) >
                          run[name]["error"]["allocated"] for run in runs)
        self.assertLessEqual(misses, most_misses(RUNS * len(SITES), 0.05))
        self.assertGreater(len({run["tiny"]["allocated"] for run in runs}), 1)
        # An error that says little would never be missed.
        self.assertLess(min(run["zeroed"]["error"]["allocated"] for run in runs), 0.2 * 800000)

    def test_a_scan_weighs_blocks_as_the_accounts_do(self):
        report = self.record(self.compile("live/mixture.c"),
                             flags=("-q", "--leaks", "--sample", "4K")).json()
        totals, reachable = report["totals"], report["leaks"]["reachable"]
        self.assertGreater(totals["leaked"], totals["live"] / 2)
        self.assertEqual(totals["leaked"] + reachable["bytes"], totals["live"])
        self.assertAlmostEqual(totals["leaked_blocks"] + reachable["blocks"], totals["live_blocks"],
                               delta=2 * len(SITES))

    def test_a_pause_and_a_fork_leave_the_estimates_unbiased(self):
        program = self.compile("live/gaps.c", f"-I{harness.ROOT}/include")
        blocks, size = 600, 100
        for gap in ("pause", "fork"):
            totals = self.record(program, gap, flags=("-q", "--sample", "1K")).json()["totals"]
            self.assertAlmostEqual(totals["allocated"] / size, blocks, msg=gap,
                                   delta=bernstein_margin(blocks, size, 1024))

    def test_estimates_are_marked_and_exact_figures_are_not(self):
        program = self.compile("live/mixture.c")
        sampled = self.record(program, flags=("--sample", "4K"))
        for text in (sampled.result.stderr, sampled.report()):
            self.assertIn("estimates from one sample per 4.00 KiB", " ".join(text.split()))
            self.assertRegex(text, r"peak [\d.]+ MiB ± \d+ KiB")
        sampling = sampled.json()["sampling"]
        self.assertEqual((sampling["interval"], sampling["confidence_percent"]), (INTERVAL, 95))
        exact = self.record(program)
        self.assertNotIn("±", exact.report())
        self.assertIsNone(exact.json()["sampling"])

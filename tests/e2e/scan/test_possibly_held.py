"""Blocks that only tagged or unaligned pointers hold are neither leaked nor reachable."""
from collections import Counter

from support.harness import TestCase


class WithPie(TestCase):
    FLAGS = ("-fPIE", "-pie")

    def scan(self, scenario):
        return self.record(self.compile("leaks/weak.c", *self.FLAGS), scenario, flags=["--leaks"])

    def assert_verdicts(self, recording, leaked, possibly_held):
        report = recording.json()
        leaks = report["leaks"]
        self.assertEqual((report["totals"]["leaked"], leaks["possibly_held"]["bytes"]),
                         (leaked, possibly_held))
        self.assertEqual(leaked + possibly_held + leaks["reachable"]["bytes"],
                         report["totals"]["live"])
        return leaks

    def test_each_site_is_listed_with_its_reason_and_fails_no_gate(self):
        recording = self.scan("everywhere")
        found = Counter()
        for row in self.assert_verdicts(recording, 0, 1530)["possibly_held_sites"]:
            found[row["name"], row["reason"]] += row["bytes"]
        self.assertEqual(found, {("owner", "tagged"): 100, ("payload", "indirect"): 30,
                                 ("payload", "tagged"): 200, ("payload", "unaligned"): 1200})

        text = " ".join(self.heapledger("leaks", recording.path).stdout.split())
        self.assertIn("no leaks; 1.49 KiB in 5 blocks possibly held", text)
        self.assertRegex(text, "Possibly held: .* payload .* 200 B held only by a pointer with a "
                         "tag .* 1.17 KiB held only by an unaligned .* 30 B held only by other "
                         ".* owner .* Still reachable: 12 B in 1 block")
        self.assertIn("1.49 KiB possibly held",
                      self.heapledger("check", recording.path, "--max-leaked", 0).stdout)

    def test_a_pointer_may_lie_across_pages(self):
        self.assert_verdicts(self.scan("across_pages"), 0, 2 * 10 * (9 * 256 - 1))

    def test_a_leaked_block_holds_nothing(self):
        self.assert_verdicts(self.scan("from_a_leak"), 812, 0)

    def test_other_data_hides_no_leak(self):
        self.assert_verdicts(self.scan("lookalikes"), 1000 * 5000, 0)


class WithoutPie(WithPie):
    FLAGS = ("-no-pie",)

    def test_other_data_hides_no_leak(self):
        """This heap lies at a random low address, which one of libc's plain integers may equal."""
        report = self.scan("lookalikes").json()
        self.assertEqual(report["leaks"]["possibly_held"]["bytes"], 0)
        self.assertIn(report["totals"]["leaked"], range(990 * 5000, 1000 * 5000 + 1, 5000))

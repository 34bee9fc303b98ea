"""Something happens at each instruction of a malloc in turn, and the figures stay right."""
import platform
import unittest

from support import recorder_harness

MEBIBYTE = 1 << 20


@unittest.skipUnless(platform.machine() == "x86_64", "the program steps itself with the trap flag")
class EachInstruction(recorder_harness.TestCase):
    def sweep(self, event):
        """Returns the report, and its processes in which the event happened."""
        loop = 'step=0; while "$0" $1 $step; do step=$((step + 1)); done'
        report = self.record("sh", "-c", loop, self.build("stepped.c"), event).json()
        stepped = [process for process in report["processes"]
                   if process["name"] == "stepped" and process["totals"]["peak"] > MEBIBYTE][:-1]
        self.assertGreater(len(stepped), 100)
        return report, stepped

    def test_the_peak_survives_a_free_or_a_new_thread(self):
        for event in ("free", "arrival"):
            for process in self.sweep(event)[1]:
                self.assertIn(process["totals"]["peak"] // MEBIBYTE, (103, 104), process["command"])
                self.assertGreater(process["peak_margin"], 100 * MEBIBYTE // 128)

    def test_a_child_that_books_in_its_parents_accounts_is_admitted(self):
        report, stepped = self.sweep("fork")
        self.assert_partial(report, "signal handler")
        partial = {note["process"] for note in report["notes"] if note["partial"]}
        exact = 4 * MEBIBYTE + 1
        for process in stepped:
            # At worst, the child books the interrupted call a second time.
            allowed = (exact, exact + MEBIBYTE) if process["id"] in partial else (exact,)
            self.assertIn(process["totals"]["allocated"], allowed, process["command"])
        self.assertGreater(sum(process["id"] not in partial for process in stepped), 10)

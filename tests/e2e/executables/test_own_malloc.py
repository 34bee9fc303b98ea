"""A program that defines malloc itself is recorded like any other."""
import json

from support import recorder_harness

LOST = 1235


class OwnMalloc(recorder_harness.TestCase):
    def program(self, *flags):
        return self.build("../executables/own_malloc.c", *flags)

    def assert_recorded(self, *flags):
        recording = self.trace(self.program(*flags), flags=["--leaks"])
        tally, totals = json.loads(recording.result.stdout), recording.whole["totals"]
        self.assertEqual({figure: totals[figure] for figure in tally}, tally)
        self.assertEqual(recording.whole["notes"], [])
        self.assertEqual(recording.whole["mapped"]["allocated"], 0)
        self.assert_sums(recording, {"main;lose": LOST, "main;lose;strdup": 5})
        self.assertEqual(sum(value for _, value in recording.folded("leaked")), LOST)

    def test_over_a_mapping(self):
        self.assert_recorded("-DALIGNMENT=8")

    def test_over_the_program_break(self):
        self.assert_recorded("-DSBRK")

    def test_over_a_static_array(self):
        self.assert_recorded("-DARRAY", "-DALIGNMENT=8")

    def test_a_wrapper_with_a_header_counts_once(self):
        self.assert_recorded("-DNEXT")
        self.assert_recorded("-DLIBC")

    def test_blocks_too_close_to_tell_apart_make_the_recording_partial(self):
        self.assert_partial(self.record(self.program("-DALIGNMENT=4")).whole, "not aligned to 8")

    def test_one_that_is_inlined_is_left_alone_and_makes_the_recording_partial(self):
        report = self.record(self.program("-DAPART=__attribute__((always_inline))")).whole
        self.assert_partial(report, "malloc of its own.*is inlined into")
        self.assertEqual(len(report["notes"]), 1)
        self.assertEqual((report["totals"]["allocated"], report["mapped"]["live"]), (0, 4 << 20))

    def test_a_wrapper_that_is_inlined_is_seen_by_what_it_passes_on(self):
        recording = self.trace(self.program("-DNEXT", "-DAPART=__attribute__((always_inline))"))
        self.assertIn("What it passes on", recording.whole["notes"][0]["text"])
        self.assert_sums(recording, {"main;lose": LOST + 4 * 16})

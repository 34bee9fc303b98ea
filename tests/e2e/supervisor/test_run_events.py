"""run --events: every call in order, from a folder and from a sealed file."""
import collections
import json
import os
import resource
import signal

from support import mtrace_logs
from support.harness import Recording
from support.mtrace_logs import GLIBC_TRACER, shape

ALLOCATORS = "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"


class Events(mtrace_logs.TestCase):
    def play(self, *words, **options):
        return self.record(self.program, *words, flags=["--events"], **options)

    def listing(self, recording):
        return json.loads(self.heapledger("events", recording.path, "--format", "json").stdout)

    def replay(self, events):
        """Holds the events of one process to the allocator's rules, and adds them up."""
        live, count = {}, 0
        for event in events:
            if event.get("failed") or event.get("unknown") or int(event["block"], 16) == 0:
                continue
            if event["kind"] == "free":
                self.assertEqual(live.pop(event["block"]), event["size"])
            if event["kind"] == "reallocate":
                self.assertEqual(live.pop(event["old_block"]), event["old_size"])
            if event["kind"] in ("allocate", "reallocate"):
                self.assertNotIn(event["block"], live)
                live[event["block"]] = event["size"]
                count += 1
        return {"allocations": count, "live": sum(live.values()), "live_blocks": len(live)}

    def assert_adds_up(self, recording):
        events = self.listing(recording)["events"]
        sums, totals = self.replay(events), recording.json()["totals"]
        self.assertEqual(sums, {name: totals[name] for name in sums})
        self.assertFalse([event for event in events if event.get("unknown")])
        return events

    def test_the_calls_are_those_that_glibcs_tracer_sees(self):
        self.execute(self.program, "every_call_in_window",
                     env={"LD_PRELOAD": GLIBC_TRACER, "MALLOC_TRACE": "theirs"})
        recording = self.play("every_call")
        self.heapledger("events", recording.path, "-o", "ours.mtrace")
        ours, theirs = shape(self.calls_in("ours.mtrace")), shape(self.calls_in("theirs"))
        self.assertEqual(ours[:12], theirs[1:13])
        self.assert_adds_up(recording)

    def test_a_free_has_its_own_stack(self):
        listing = self.listing(self.play("sizes", "11"))
        made, freed = (listing["stacks"][str(event["stack"])] for event in listing["events"])
        for stack in made, freed:
            self.assertEqual([place["function"] for place in stack[:2]], ["churn", "sizes"])
        self.assertNotEqual(made[0]["address"], freed[0]["address"])

    def test_a_realloc_that_frees_says_so(self):
        text = self.heapledger("events", self.play("every_call").path).stdout
        self.assertEqual(text.count("(freed)"), 1)
        self.assertRegex(text, r"realloc +0x\w+ +299999 .*\(freed\)")

    def test_events_change_no_figure(self):
        plain = self.record(self.program, "every_call").json()["totals"]
        self.assertEqual(self.play("every_call").json()["totals"], plain)

    def test_a_pause_leaves_calls_out_and_sampling_is_refused(self):
        paused = self.record(self.program, "every_call", flags=["--events", "--paused"])
        self.assertEqual(self.listing(paused)["events"], [])
        refused = self.record(self.program, flags=["--events", "--sample=1M"], status=125)
        self.assertIn("choose one", refused.result.stderr)

    def test_threads_are_told_apart_and_in_one_order(self):
        events = self.assert_adds_up(self.play("threads"))
        resizes = collections.Counter(event["thread"] for event in events
                                      if event["kind"] == "reallocate")
        self.assertEqual(list(resizes.values()), [10000] * 4)
        times = [event["elapsed_ns"] for event in events]
        self.assertEqual(times, sorted(times))

    def test_processes_are_merged_by_time(self):
        events = self.listing(self.play("takes_turns_with_child"))["events"]
        self.assertEqual([event["size"] for event in events if event["kind"] == "allocate"],
                         [101, *[33] * 100, 102, *[33] * 100, 103, *[33] * 100])
        self.assertTrue(all(event["thread"] == event["pid"] for event in events))

    def test_mappings_come_and_go(self):
        events = self.listing(self.play("mapping_calls"))["events"]
        self.assertEqual([(event["kind"], event["call"], event["size"], "failed" in event)
                          for event in events],
                         [("map", "mmap", 8192, False), ("other", "mlockall", 0, True),
                          ("unmap", "mremap", 8192, False), ("map", "mremap", 65536, False),
                          ("unmap", "munmap", 65536, False), ("map", "mmap", 0, True)])

    def test_operators_and_other_allocators_count_each_call_once(self):
        objects = self.compile("recorder/traced_objects.cpp")
        events = self.assert_adds_up(self.record(objects, flags=["--events"]))
        self.assertIn(("operator new", 70), [(event["call"], event["size"]) for event in events])
        for allocator in ALLOCATORS:
            with self.subTest(allocator):
                self.assert_adds_up(self.record("clang", "--version", flags=["--events"],
                                                env={"LD_PRELOAD": allocator}))

    def test_a_kill_loses_no_call_with_or_without_a_supervisor(self):
        sealed = self.play("ending", "kill", status=128 + signal.SIGKILL)
        self.assertEqual(len(self.assert_adds_up(sealed)), 20000)
        script = f"kill -KILL $PPID; exec {self.program} ending kill"
        self.heapledger("run", "--events", "-o", "left.heap", "sh", "-c", script,
                        status=-signal.SIGKILL)
        events = self.listing(Recording(self, self.scratch / "left.heap.d"))["events"]
        self.assertEqual([event["size"] for event in events[-20000:]], [11] * 10000 + [22] * 10000)

    def test_past_their_limit_events_stop_and_the_figures_go_on(self):
        limit = 512 << 10
        recording = self.play("threads", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (2 * limit, 2 * limit)))
        listing, report = self.listing(recording), recording.json()
        self.assertFalse(listing["complete"])
        self.assertLess(1000, self.replay(listing["events"])["allocations"])
        self.assertTrue(report["complete"])
        self.assertGreaterEqual(report["totals"]["allocations"], 120000)
        self.assertIn("later events were not kept", recording.report())

    def test_only_the_events_command_unpacks_events(self):
        recording = self.play("threads")
        expected = recording.json()["totals"]
        with open(recording.path, "r+b") as file:
            file.seek(os.path.getsize(recording.path) // 2)
            file.write(b"damage")
        self.assertEqual(recording.json()["totals"], expected)
        result = self.heapledger("events", recording.path, "-o", "/dev/null", status=2)
        self.assertIn("events are corrupt", result.stderr)

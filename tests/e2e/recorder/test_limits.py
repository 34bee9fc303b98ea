"""Whatever the recorder is denied, the program runs on, and figures are exact or called partial."""
import errno
import json
import re
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

from support.harness import RECORDER, ROOT, Recording
from support.recorder_harness import TestCase

UNSUPPORTED = 77
# A thread's own arena would reserve 64 MiB, which counts against both limits on memory.
ONE_ARENA = {"MALLOC_ARENA_MAX": "1"}
DISK_FULL, LEDGER_FULL, NO_MEMORY = "disk or a quota was full", "largest size", "not get memory"


def limit(kind, value):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value))}


class TallyCase(TestCase):
    def setUp(self):
        super().setUp()
        self.worker = self.build("under_limits.c")

    def check(self, recording, reason=None):
        """Allows a partial recording only for that reason. Returns whether it is complete."""
        tally = [int(word) for word in recording.result.stdout.split()]
        self.assertEqual(len(tally), 3)
        report = recording.json("--filter", "allocate_along")
        figures = [report["totals"][name] for name in ("allocations", "allocated", "live")]
        if report["complete"] or not reason:
            self.assert_complete(report)
            self.assertEqual(figures, tally)
        else:
            self.assert_partial(report, reason)
            self.assertLessEqual(figures[0], tally[0])
        return report["complete"]

    def skip_if_unsupported(self, result, what):
        if result.returncode == UNSUPPORTED:
            self.skipTest(f"{what} is not allowed here")
        self.assertEqual(result.returncode, 0, result.stderr)


class Limits(TallyCase):
    def test_limits_on_files_set_in_mid_run_lose_nothing(self):
        self.check(self.record(self.worker, "without_files"))

    def test_one_free_descriptor_is_enough(self):
        self.check(self.preloaded(self.worker, "plainly", **limit(resource.RLIMIT_NOFILE, 4)))

    def test_limit_on_file_size_from_the_start(self):
        for size, complete in (80_000, False), (200_000, False), (16 << 20, True):
            with self.subTest(size):
                recording = self.preloaded(self.worker, "plainly", output=f"{size}.heap",
                                           **limit(resource.RLIMIT_FSIZE, size))
                self.assertEqual(self.check(recording, LEDGER_FULL), complete)
        recording = self.record(self.worker, "plainly", **limit(resource.RLIMIT_FSIZE, 300_000))
        self.assertFalse(self.check(recording, LEDGER_FULL))

    def test_no_room_for_a_ledger_is_said_on_standard_error(self):
        result = self.preloaded(self.worker, "plainly", **limit(resource.RLIMIT_FSIZE, 0)).result
        self.assertRegex(result.stderr, r"^heapledger: not recording: .*alone.heap.d/ledger\n$")

    def test_complaint_that_cannot_be_written_does_not_kill(self):
        script = 'ulimit -f 0; LD_PRELOAD="$1" HEAPLEDGER_OUTPUT=x exec "$0" plainly'
        # The limit spares a pipe, so this shows that there is a complaint to write.
        heard = self.execute("sh", "-c", script, self.worker, RECORDER)
        self.assertIn("heapledger: not recording", heard.stderr)
        self.execute("sh", "-c", "ulimit -c 0; ulimit -f 0; echo >log", status=-signal.SIGXFSZ)
        unheard = self.execute("sh", "-c", f"{script} 2>log", self.worker, RECORDER)
        self.assertEqual((unheard.stdout, (self.scratch / "log").read_text()), (heard.stdout, ""))

    def test_limit_on_address_space_set_in_mid_run(self):
        outcomes = [self.check(self.record(self.worker, "with_headroom", kib), NO_MEMORY)
                    for kib in (0, 64, 512, 2048, 400_000)]
        self.assertEqual((outcomes[0], outcomes[-1]), (False, True))

    def test_limit_on_address_space_from_the_start(self):
        alone = self.execute(self.worker, "count_address_space", env=ONE_ARENA).stdout.split()[-1]
        scripts = [f'ulimit -v {int(alone) + spare_kib}; exec "$0" plainly'
                   for spare_kib in (1000, 1600, 16000)]
        outcomes = [self.check(self.record("sh", "-c", script, self.worker, env=ONE_ARENA),
                               NO_MEMORY) for script in scripts]
        self.assertEqual((outcomes[0], outcomes[-1]), (False, True))

    def test_locked_memory_loses_nothing(self):
        recording = self.record(self.worker, "locked", "current too", status=None, env=ONE_ARENA)
        self.skip_if_unsupported(recording.result, "mlockall")
        self.check(recording)

    def test_recorder_leaves_the_quota_of_locked_memory_to_the_program(self):
        alone = self.execute(self.worker, "count_locked", status=None)
        self.skip_if_unsupported(alone, "mlockall")
        recorded = self.record(self.worker, "count_locked").result
        self.assertEqual(recorded.stdout, alone.stdout)

    def on_small_disk(self, size, *scenario):
        """Records onto a file system that only this command sees, and copies the ledger out."""
        (self.scratch / "disk").mkdir(exist_ok=True)
        script = f"""mount -t tmpfs -o size={size} none disk || exit {UNSUPPORTED}
                     LD_PRELOAD="$0" HEAPLEDGER_OUTPUT=disk/{size} "$@" && cp -r disk/{size}.d ."""
        if self.execute("unshare", "-rm", "true", status=None).returncode:
            self.skipTest("mounting is not allowed here")
        result = self.execute("unshare", "-rm", "sh", "-c", script, RECORDER, self.worker,
                              *scenario, status=None)
        self.skip_if_unsupported(result, "mounting")
        return Recording(self, self.scratch / f"{size}.d", result)

    def test_disk_that_is_too_small(self):
        for size in "16k", "64k", "400k":
            with self.subTest(size):
                self.assertFalse(self.check(self.on_small_disk(size, "plainly"), DISK_FULL))

    def test_disk_with_no_room_for_any_process(self):
        result = self.heapledger("report", self.on_small_disk("8k", "plainly").path, status=2)
        self.assertIn(DISK_FULL, result.stderr)

    def test_disk_that_fills_in_mid_run(self):
        recording = self.on_small_disk("8m", "on_full_disk", "disk/filler")
        self.assertFalse(self.check(recording, DISK_FULL))


class FailingCalls(TallyCase):
    """failing_calls.c sees every system call of the process tree, and picks the recorder's by the
    address of the instruction. The first test holds that list against the recorder's source."""

    # These need a race, very many threads, a detach, a broken standard error, a leak scan,
    # heaptrace's summary, a static child, or the program's own execveat or wordexp.
    BEYOND_THE_TOURS = {"sched_yield", "tgkill", "nanosleep", "ppoll", "rt_sigtimedwait",
                        "rt_sigpending", "rt_tgsigqueueinfo", "dup3", "memfd_create", "execveat",
                        "getrusage", "sigaltstack", "mincore", "fgetxattr"}

    def setUp(self):
        super().setUp()
        self.driver = self.build("failing_calls.c")
        # Without a build id, the recorder asks for the file's time.
        self.worker = self.build("under_limits.c", "-Wl,--build-id=none", output="no_build_id")
        recording, self.calls = self.tour("clean", -1, -1)
        self.check(recording)
        self.tally, self.totals = recording.result.stdout, recording.json()["totals"]

    def tour(self, name, first, last, number=-1, error=errno.ENOMEM, route="tour"):
        result = self.execute(self.driver, f"{name}.log", first, last, number, error, self.worker,
                              route, status=None,
                              env={"TARGET_PRELOAD": str(RECORDER), "HEAPLEDGER_OUTPUT": name})
        self.skip_if_unsupported(result, "a seccomp listener")
        calls = [int(line) for line in (self.scratch / f"{name}.log").read_text().split()]
        return Recording(self, self.scratch / f"{name}.d", result), calls

    def check_failure(self, failure):
        """Returns whether the recording is complete, or None if there is none."""
        complete = None
        recording, _ = self.tour("-".join(map(str, ("run", *failure))), *failure)
        self.assertEqual(recording.result.stdout, self.tally)
        result = self.heapledger("report", recording.path, "--format", "json", status=None)
        if result.returncode:
            self.assertRegex(recording.result.stderr + result.stderr,
                             "not recording|no process can be read")
        elif "not recording" not in recording.result.stderr:
            report = json.loads(result.stdout)
            complete = report["complete"]
            if complete:
                self.assertEqual(report["totals"], self.totals)
            self.assertLessEqual(report["totals"]["allocations"], self.totals["allocations"])
        shutil.rmtree(recording.path, ignore_errors=True)
        return complete

    def check_failures(self, failures):
        outcomes = set()
        with ThreadPoolExecutor(2) as pool:
            runs = {failure: pool.submit(self.check_failure, failure) for failure in failures}
            for failure, run in runs.items():
                with self.subTest(failure=failure, call=self.calls[failure[0]]):
                    outcomes.add(run.result())
        self.assertEqual(outcomes, {True, False, None})

    def test_tour_reaches_every_kind_of_call_in_the_source(self):
        source = "".join(path.read_text() for path in (ROOT / "src/recorder").rglob("*.[ch]"))
        macros = self.execute("gcc", "-E", "-dM", "-", input="#include <sys/syscall.h>").stdout
        names = {int(number): name
                 for name, number in re.findall(r"#define __NR(?:3264)?_(\w+) (\d+)\n", macros)}
        _, complaining = self.tour("refused", 0, len(self.calls),
                                   next(n for n, name in names.items() if name == "openat"))
        _, aside = self.tour("aside", -1, -1, route="side_tour")
        self.assertEqual({names[number] for number in self.calls + complaining + aside},
                         set(re.findall(r"os_call\((\w+)", source)) - self.BEYOND_THE_TOURS)

    def test_each_call_for_a_log_or_a_snapshot_fails_in_turn(self):
        clean, calls = self.tour("aside", -1, -1, route="side_tour")
        own = next(i for i, number in enumerate(calls) if number not in self.calls)
        # A log repeats the same few calls, so each is failed once between the same neighbours.
        places = {tuple(calls[index - 1:index + 2]): index
                  for index in reversed(range(own - 1, len(calls)))
                  if calls[index] != calls[index - 1]}
        self.assertGreater(len(places), 5)
        for index in places.values():
            with self.subTest(index=index, call=calls[index]):
                recording, _ = self.tour(f"aside{index}", index, index, route="side_tour")
                self.assertEqual((recording.result.returncode, recording.result.stdout),
                                 (0, clean.result.stdout))

    def test_each_call_fails_in_turn(self):
        self.check_failures([(index, index) for index in range(len(self.calls))])

    def test_each_kind_of_call_fails_from_its_first_use_on(self):
        self.check_failures([(self.calls.index(number), 1 << 30, number, error)
                             for number in set(self.calls)
                             for error in (errno.EPERM, errno.EINVAL)])


class Signals(TestCase):
    def count_steps(self, recording):
        first = recording.json()["processes"][0]["pid"]
        return sum(count for stack, count in recording.folded("allocations", "--pid", first)
                   if "loop_step" in stack and "on_alarm" not in stack)

    def check(self, scenario, handler, *options):
        for stacks in 1, 20000:
            with self.subTest(stacks=stacks):
                recording = self.record(self.build("interrupted.c"), scenario, stacks, timeout=60)
                steps, actions = map(int, recording.result.stdout.split())
                report = recording.json()
                self.assertNotIn("damaged", str(report["notes"]))
                self.assertEqual(self.count_steps(recording), steps)
                seen = recording.under(handler, "allocations", *options)
                if report["complete"]:
                    self.assertEqual(seen, actions)
                else:
                    self.assert_partial(report, "signal handler")
                    self.assertIn(seen, range(1, actions + 1))

    def test_handler_may_allocate(self):
        self.check("allocating", "allocate_in_handler")

    def test_handler_may_map(self):
        self.check("mapping", "map_in_handler", "--mapped")

    def test_handler_may_fork(self):
        self.check("forking", "allocate_in_handler")

    def test_child_that_returns_from_the_handler_keeps_its_own_accounts(self):
        for stacks in 1, 20000:
            recording = self.record(self.build("interrupted.c"), "forking_and_returning", stacks)
            steps, forks = map(int, recording.result.stdout.split())
            report = recording.json("--filter", "child_step")
            self.assertEqual([process["totals"]["live"] for process in report["processes"]],
                             [0] + [50] * forks)
            if report["complete"]:
                self.assertEqual(self.count_steps(recording), steps)
            else:
                self.assert_partial(report, "signal handler")
                self.assertIn(self.count_steps(recording), range(steps, steps + forks + 1))

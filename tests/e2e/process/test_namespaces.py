"""Programs in other pid namespaces, where the pid that a process knows means nothing outside."""
import json
import os
import signal
from pathlib import Path

from support import live
from support.harness import HEAPLEDGER, RECORDER

CONTAINER = ("unshare", "-Urmpf", "--kill-child", "--mount-proc")
RUN = (HEAPLEDGER, "run", "-o", "app.heap", "--")
MIB = 1 << 20


def innermost(pid):
    while children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        pid = int(children[0])
    return pid


class Namespaces(live.TestCase):
    def setUp(self):
        super().setUp()
        if self.execute(*CONTAINER, "true", status=None).returncode:
            self.skipTest("namespaces are not allowed")

    def processes(self, name):
        return [process for process in self.recording(name).json()["processes"]
                if "obedient" in process["executable"]]

    def start_leaking(self, *prefix):
        process = self.start(*prefix, self.compile("leaks/waiting.c"), "sleepers")
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def assert_scan_finds_the_leaks(self, pid):
        report = json.loads(self.heapledger("leaks", pid, "--format", "json").stdout)
        self.assertIn(report["totals"]["leaked"], (99 * 48, 100 * 48))
        self.assertEqual([scan["gaps"] for scan in report["leaks"]["scans"]], [["uncleared"]])

    def test_the_timeline_follows_a_program_inside(self):
        run, _ = self.start_obedient(*RUN, *CONTAINER)
        folder = self.recording("app.heap.d")
        self.wait_until(lambda: len(folder.json()["timeline"]) > 30)
        self.tell(run, f"apples {8 * MIB}")
        self.wait_until(lambda: folder.json()["timeline"][-2]["heap"] >= 8 * MIB)
        self.assertEqual([process["ending"] for process in self.processes("app.heap.d")],
                         ["running"])

    def test_a_run_inside_is_seen_from_outside_to_run_and_to_be_killed(self):
        container, _ = self.start_obedient(*CONTAINER, *RUN)
        self.assertIn("is still running", self.recording("app.heap.d").report())
        container.kill()
        self.wait_until(lambda: "is still running" not in self.recording("app.heap.d").report())

    def test_a_program_inside_is_scanned_by_either_pid(self):
        container = self.start_leaking(*CONTAINER, *RUN)
        supervisor = Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text()
        self.assert_scan_finds_the_leaks(innermost(container.pid))
        self.assert_scan_finds_the_leaks(int(supervisor))
        self.assertEqual(container.communicate(timeout=60)[0], "0 disturbances\n")

    def test_a_program_inside_is_scanned_at_its_exit(self):
        program = self.compile("explain/table.c")
        recording = self.record(*CONTAINER, program, 1, 77, flags=["--leaks"])
        self.assertEqual(recording.json("--process", "table")["totals"]["leaked"], 77)

    def test_siblings_with_one_pid_are_two_processes(self):
        contained = " ".join(CONTAINER) + ' sh -c "exec $0"'
        self.execute(*RUN, "sh", "-c", f"sleep 0.3 | {contained} & sleep 0.3 | {contained}; wait",
                     self.compile("live/obedient.c", "-ldl"))
        both = self.processes("app.heap")
        self.assertEqual([(process["pid"], process["origin"]) for process in both],
                         [(1, "exec")] * 2)
        self.assertNotIn("replaced", [process["ending"] for process in both])

    def test_a_restarted_container_did_not_call_exec(self):
        for _ in range(2):
            container, _ = self.start_obedient(
                *CONTAINER, "env", f"LD_PRELOAD={RECORDER}",
                "HEAPLEDGER_OUTPUT=app.heap")
            os.kill(innermost(container.pid), signal.SIGKILL)
            container.wait()
        self.assertEqual([process["origin"] for process in self.processes("app.heap.d")],
                         ["started"] * 2)

    def test_as_pid_1_it_promises_nothing_for_orphans(self):
        errors = self.execute(*CONTAINER, *RUN, "sh", "-c", "sleep 100 &").stderr
        self.assertIn("die now because heapledger is pid 1", errors)
        self.assertFalse((self.scratch / "app.heap.d").exists())

    def test_another_namespaces_proc_gets_a_warning(self):
        self.assertIn("/proc is another", self.execute("unshare", "-Urpf", *RUN, "true").stderr)
        self.assertNotIn("/proc is another", self.execute(*CONTAINER, *RUN, "true").stderr)

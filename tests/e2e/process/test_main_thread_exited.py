"""Commands that take a pid find a process whose main thread has exited."""
from support.harness import HEAPLEDGER
from process.test_attach import AttachCase, status


class HeadlessTest(AttachCase):
    def start_headless(self, *prefix):
        process = self.start(*prefix, self.compile("live/headless.c", "-pthread"))
        pid = int(process.stdout.readline())
        self.wait_until(lambda: status(pid, "State").startswith("Z"))
        return process, pid

    def test_a_recorded_process_is_read_paused_and_scanned(self):
        run, pid = self.start_headless(HEAPLEDGER, "-o", "run.heap")
        self.tell(run, "go")
        self.assertRegex(self.heapledger("leaks", pid).stdout, r"2\.93 KiB.*allocate")
        self.assertIn("allocate", self.heapledger("report", pid).stdout)
        self.heapledger("stop", pid)
        self.tell(run, "go")
        self.heapledger("start", pid)
        self.tell(run, "go")
        self.heapledger("snapshot", pid, "-o", "now.heap")
        self.assertEqual(self.recording("now.heap").under("allocate"), 16000)
        self.finish(run)

    def test_attach_and_detach(self):
        program, pid = self.start_headless()
        self.assertEqual(self.record_orders(program, pid, "go").under("allocate"), 8000)
        attach = self.attach(pid)
        attach.kill()
        attach.wait()
        self.heapledger("detach", pid)
        self.tell(program, "go")
        self.finish(program)

"""Starts programs that stay, for the tests of the commands that take a pid."""
import os
import subprocess
import time

from support import harness


class TestCase(harness.TestCase):
    def start(self, *command, env=None, **options):
        """The process is killed when the test ends."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   **options}
        process = subprocess.Popen([str(word) for word in command], cwd=self.scratch, text=True,
                                   bufsize=1, **options,
                                   env={**os.environ, "DEBUGINFOD_URLS": "", **(env or {})})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_obedient(self, *prefix, flags=(), **options):
        """Returns the process that was started, and the pid that obedient.c gives as its own."""
        process = self.start(*prefix, self.compile("live/obedient.c", "-ldl", *flags), **options)
        return process, int(process.stdout.readline())

    def tell(self, process, *orders):
        for order in orders:
            process.stdin.write(f"{order}\n")
            self.assertTrue(process.stdout.readline(), f"it died at: {order}")

    def finish(self, process):
        """Ends its input, expects success, and returns its standard error."""
        _, errors = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0, errors)
        return errors

    def wait_until(self, condition, explain=lambda: "it never happened"):
        deadline = time.monotonic() + 60
        while not condition():
            if time.monotonic() > deadline:
                self.fail(explain())
            time.sleep(0.01)

    def recording(self, name):
        return harness.Recording(self, self.scratch / name)

    def refusal(self, *arguments, status=2):
        errors = self.heapledger(*arguments, status=status).stderr
        self.assertEqual(errors.count("\n"), 1, errors)
        return errors

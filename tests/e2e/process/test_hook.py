"""heapledger hook and install_hook.sh, on copies of programs in the scratch folder."""
import os
import shutil

from support.harness import BUILD, HEAPLEDGER, Recording, TestCase

INSTALL_HOOK = BUILD / "bin/install_hook.sh"


def identity(path):
    status = path.lstat()
    return status.st_ino, status.st_mode, status.st_uid, status.st_mtime_ns, path.read_bytes()


class Hook(TestCase):
    def setUp(self):
        super().setUp()
        self.bin, self.out = self.scratch / "it's $bin", self.scratch / "o ut"
        self.bin.mkdir()
        self.out.mkdir()
        self.program = self.bin / "my cat"
        shutil.copy(shutil.which("cat"), self.program)

    def hook(self, verb, *paths, **options):
        return self.heapledger("hook", verb, "--dir", self.out, *(paths or [self.program]),
                               **options)

    def test_a_hooked_program_is_recorded_with_its_name_arguments_and_status(self):
        self.hook("install", self.program.relative_to(self.scratch))
        arguments = [str(self.program), "/proc/self/cmdline", "no such 'file' *", ""]
        result = self.execute(*arguments, status=1)
        self.assertEqual(result.stdout.split("\0")[:-1], arguments)
        folder, = self.out.iterdir()
        report = Recording(self, folder).json()
        self.assertEqual([each["executable"] for each in report["processes"]], [f"{self.program}_"])
        self.assertGreater(report["totals"]["allocations"], 0)

    def test_a_recording_keeps_its_names_after_uninstalling(self):
        program = self.compile("explain/table.c")
        self.hook("install", program, program)
        self.execute(program, 1)
        self.hook("uninstall", program, program)
        folder, = self.out.iterdir()
        self.assertEqual(Recording(self, folder).under("parse_row", "allocations"), 1)

    def test_mode_and_owner_stay_and_the_very_same_file_comes_back(self):
        if os.getuid() == 0:
            os.chown(self.program, 1234, 4321)
        self.program.chmod(0o750)
        link = self.bin / "link"
        link.symlink_to(shutil.copy(self.program, self.bin / "target"))
        before, status = [identity(self.program), identity(link)], self.program.stat()
        for _ in range(2):
            self.hook("install", self.program, link)
            wrapper = self.program.stat()
            self.assertEqual((wrapper.st_mode, wrapper.st_uid, wrapper.st_gid),
                             (status.st_mode, status.st_uid, status.st_gid))
            self.hook("install", status=4)
            self.assertEqual(self.execute(link, input="text").stdout, "text")
            self.hook("uninstall", self.program, link)
            self.hook("uninstall", status=4)
            self.assertEqual([identity(self.program), identity(link)], before)
            self.assertEqual(len(list(self.bin.iterdir())), 3)

    def test_a_hook_on_the_mktemp_that_wrappers_call_does_not_call_itself(self):
        mktemp = self.scratch / "mktemp"
        shutil.copy(shutil.which("mktemp"), mktemp)
        self.hook("install", mktemp)
        # The copy stands in for the system's, and the file `calls` ends any recursion.
        mktemp.write_text(mktemp.read_text().replace("command -p mktemp", "./mktemp").replace(
            "\nif ", "\necho >>calls; [ $(wc -l <calls) -lt 5 ] || exit 9\nif ", 1))
        self.execute(mktemp, "-u")
        self.assertEqual((self.scratch / "calls").read_text(), "\n\n")
        self.assertEqual(len(list(self.out.iterdir())), 1)

    def test_no_file_is_ever_overwritten(self):
        self.hook("install")
        self.program.write_text("an upgrade")
        self.hook("uninstall", status=4)
        self.hook("install", status=4)
        self.assertEqual(self.program.read_text(), "an upgrade")

    def test_a_program_that_preloading_cannot_reach_is_refused(self):
        self.hook("install", self.compile("recorder/does_nothing.c", "-static"), status=1)

    def test_install_hook_sh_has_the_program_write_libmtraces_log(self):
        self.assertIn("install|uninstall", self.execute(INSTALL_HOOK, "--help").stdout)
        self.execute(INSTALL_HOOK, "install", self.program)
        self.execute(INSTALL_HOOK, "uninstall", self.program)
        self.heapledger("hook", "install", "--libmtrace", "--dir", self.out, self.program)
        self.assertEqual(self.execute(self.program, input="text").stdout, "text")
        log, = self.out.glob("mtrace-my cat*")
        self.assertGreater(Recording(self, log).json()["totals"]["allocations"], 0)

    def test_an_interrupted_install_can_be_repeated(self):
        os.link(self.program, f"{self.program}_")
        self.hook("install")
        self.assertEqual(self.execute(self.program, input="text").stdout, "text")

    def test_mistakes_have_their_statuses_and_change_nothing(self):
        before = identity(self.program)
        self.execute(INSTALL_HOOK, "install", self.program, "missing", status=2)
        self.execute(INSTALL_HOOK, "install", self.bin, status=2)
        self.execute(INSTALL_HOOK, "install", status=3)
        self.execute(INSTALL_HOOK, "runinstall", self.program, status=4)
        self.execute(shutil.copy(HEAPLEDGER, self.out), "hook", "install", self.program, status=5)
        self.execute(INSTALL_HOOK, "frobnicate", self.program, status=7)
        self.assertEqual(identity(self.program), before)

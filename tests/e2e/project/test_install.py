"""An installed heapledger works for any user, wherever it lies, with its build tree gone."""
import os
import re
import shutil
import unittest

from support.harness import BUILD, HEAPLEDGER, ROOT, TestCase
from support.node import needs_node

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


class Installed(TestCase):
    def assert_records_as_a_user(self, tool):
        self.scratch.chmod(0o777)
        program = self.compile("run/sawtooth.c")
        self.execute(tool, "run", "-o", "user.heap", program, 5, **NOBODY)
        report = self.execute(tool, "report", "user.heap", **NOBODY).stdout
        self.assertIn("15 allocations", report)
        self.assertIn("sawtooth.c", report)
        preload = self.execute(tool, "run", "-o", "/dev/null", "sh", "-c",
                               'realpath "$LD_PRELOAD"', **NOBODY).stdout
        self.assertTrue(preload.startswith(str(self.scratch.resolve())), preload)

    def test_both_packages_work_after_unpacking(self):
        self.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "packages")
        [deb] = self.scratch.glob("packages/*.deb")
        self.assertIn("libdw", self.execute("dpkg-deb", "--field", deb, "Depends").stdout)
        self.execute("dpkg-deb", "--extract", deb, "root")
        self.assert_records_as_a_user(self.scratch / "root/usr/bin/heapledger")

        [tarball] = self.scratch.glob("packages/*.tar.gz")
        (self.scratch / "my tools").mkdir()
        self.execute("tar", "xf", tarball, "--strip-components=1", "-C", "my tools")
        (self.scratch / "link").symlink_to("my tools/bin/heapledger")
        self.assert_records_as_a_user(self.scratch / "link")

    @unittest.skipUnless((ROOT / ".git").exists(), "not a git checkout")
    def test_a_clone_installs_and_can_then_be_deleted(self):
        self.execute("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), "clone")
        # With the flags of `make test`, ccache has the files that are as they were committed.
        flags = [f"-D{line}" for line in (BUILD / "CMakeCache.txt").read_text().splitlines()
                 if line.startswith(("HEAPLEDGER_WERROR:", "CMAKE_C_COMPILER_LAUNCHER:",
                                     "CMAKE_RULE_MESSAGES:"))]
        self.execute("make", "-C", "clone", "install", "SETUP=no", "PREFIX=/opt/heap ledger",
                     f"DESTDIR={self.scratch}/stage", "CMAKE_FLAGS=" + " ".join(flags),
                     f"CCACHE_DIR={BUILD}/ccache", "CCACHE_READONLY=1", timeout=380)
        shutil.rmtree(self.scratch / "clone")
        self.assert_records_as_a_user(self.scratch / "stage/opt/heap ledger/bin/heapledger")


class Companions(TestCase):
    def setUp(self):
        super().setUp()
        self.prefix = self.scratch / "prefix"
        self.execute("cmake", "--install", BUILD, "--prefix", self.prefix)

    def test_every_command_has_examples_and_a_manual_page_with_its_options(self):
        listing = self.heapledger("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        commands = [line.split()[0] for line in listing.splitlines()]
        self.assertIn("report", commands)
        overview = (self.prefix / "share/man/man1/heapledger.1").read_text()
        for command in commands:
            self.assertIn(f".TP\n{command}\n", overview)
            text = self.heapledger(command, "--help").stdout
            self.assertRegex(text, f"Examples:\n(.*\n)*.*heapledger {command}")
            page = (self.prefix / f"share/man/man1/heapledger-{command}.1").read_text()
            self.assertIn(f"\nheapledger-{command} \\- ", page)
            for option in re.findall(r"--[a-z-]+", text):
                self.assertIn(option.replace("-", "\\-"), page)

    def test_heaptrace_works_where_it_is_installed(self):
        lib = self.prefix / "lib"
        program = self.compile("compat/heaptrace_user.c", f"-I{self.prefix}/include", f"-L{lib}",
                               f"-Wl,-rpath,{lib}", "-lheaptrace")
        self.assertIn("leak at 1 blocks", self.execute(program, "one", status=7).stderr)

    @needs_node
    def test_the_node_package_works_where_it_is_installed(self):
        lib = self.prefix / "lib"
        self.execute("node", "-e", "require('mtrace').mtrace('log')",
                     env={"NODE_PATH": str(lib / "node_modules")})
        self.assertIn("TOTALS", self.execute(self.prefix / "bin/mtrace.js", "log").stdout)

    def test_cmake_and_pkg_config_find_it(self):
        (self.scratch / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.18)\nproject(user NONE)\n"
            "find_package(heapledger 0.1 REQUIRED)\nenable_testing()\n"
            "add_test(NAME version COMMAND heapledger::heapledger --version)\n")
        self.execute("cmake", ".", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assertIn("heapledger 0.", self.execute("ctest", "--verbose").stdout)
        recorder = self.execute("pkg-config", "--variable=recorder", "heapledger",
                                env={"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")})
        self.assertTrue(os.path.samefile(recorder.stdout.strip(),
                                         self.prefix / "lib/libheapledger.so"))

    def test_bash_and_zsh_complete_commands_options_and_values(self):
        bash = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                '_heapledger "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
        # Stand-ins for the two built-ins, which work only inside the line editor.
        zsh = ('compadd() { [[ $1 == -a ]] && set -- ${(P)2}; print -r -- ${(M)@:#$PREFIX*} };'
               '_describe() { compadd ${${(P)2}%%:*} }; words=("$@") CURRENT=$# PREFIX=$@[-1];'
               '_command_names() { compadd ${(k)commands} }; _files() {}; source $0')
        for shell, script, file in (("bash", bash, "bash-completion/completions/heapledger"),
                                    ("zsh", zsh, "zsh/site-functions/_heapledger")):
            for typed, meant in (("rep", "report"), ("report --metr", "--metric"),
                                 ("report --by th", "thread"), ("--no-ch", "--no-children"),
                                 ("report --format m", "massif"), ("events --format m", "mtrace"),
                                 ("check --format t", "text"), ("run --dae", ""),
                                 ("--vers", "--version"), ("hook un", "uninstall"),
                                 ("--leaks sha512s", "sha512sum"), ("run -q sha512s", "sha512sum"),
                                 ("run -o sha512s", "")):
                with self.subTest(shell=shell, typed=typed):
                    result = self.execute(shell, "-c", script, self.prefix / "share" / file,
                                          HEAPLEDGER, *typed.split())
                    self.assertEqual(" ".join(set(result.stdout.split())), meant)

    def test_a_mistyped_command_gets_a_suggestion_unless_it_is_a_program(self):
        for word in "reprot", "repor", "repport", "Report", "rwport":
            self.assertIn("did you mean `heapledger report`?",
                          self.heapledger(word, "x.heap", status=127).stderr)
        self.assertNotIn("did you mean", self.heapledger("reported", status=127).stderr)
        shutil.copy("/bin/false", self.scratch / "reprot")
        self.heapledger("reprot", status=1, env={"PATH": str(self.scratch)})

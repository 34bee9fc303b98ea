"""Suppressions pasted from LeakSanitizer's reports hide the same leaks here."""
import re

from support import harness

FRAME = re.compile(r"#\d+ 0x\w+ +(?:in (.*) ([^ (]\S*?)(?::\d+)*|"
                   r"(?:in (.*) )?\((.*?)(?:\+0x\w+)?\))$")


class PastedPatternTest(harness.TestCase):
    def ask_leak_sanitizer(self, compiler, plugin):
        """Returns the bytes that are leaked under each name that it prints."""
        program = self.compile("lsan_patterns/names.cpp", "-fsanitize=leak", "-ldl",
                               compiler=compiler, output="oracle")
        report = self.execute(program, plugin, status=23,
                              env={"LSAN_OPTIONS": "fast_unwind_on_malloc=0"}).stderr
        leaked = {}
        for entry in re.sub(r" \(BuildId: \w+\)", "", report).split("Direct leak of ")[1:]:
            frames = filter(None, map(FRAME.search, entry.splitlines()))
            for name in {name for frame in frames for name in frame.groups() if name}:
                leaked[name] = leaked.get(name, 0) + int(entry.split()[0])
        # Its own files are no part of the program.
        return {name: size for name, size in leaked.items()
                if not re.search("oracle|libsanitizer|lsan_interceptors|liblsan", name)}

    def hidden_by(self, recording, pattern):
        (self.scratch / "patterns").write_text(f"leak:{pattern}\n")
        left = recording.folded("leaked", "--suppressions", "patterns")
        return self.total - sum(size for _, size in left)

    def check(self, compiler):
        plugin = self.compile("lsan_patterns/plugin.c", "-shared", "-fPIC")
        expected = self.ask_leak_sanitizer(compiler, plugin)
        self.assertEqual(expected["<unknown module>"], 600)
        self.assertEqual(expected["operator new[](unsigned long)"], 102)
        program = self.compile("lsan_patterns/names.cpp", "-ldl", compiler=compiler)
        recording = self.record(program, plugin, flags=["--leaks"])
        program.unlink()  # As on another machine.
        self.total = sum(size for _, size in recording.folded("leaked"))
        for name, size in expected.items():
            with self.subTest(name):
                self.assertEqual(self.hidden_by(recording, f"^{name}$"), size)
        for name, size in [("^alias$", 502), ("^written_name$", 502), ("__strndup", 3),
                           ("operator new(unsigned long, std::nothrow_t const&)", 0),
                           ("interceptor", 0)]:
            self.assertEqual(self.hidden_by(recording, name), size, name)

    def test_gcc(self):
        self.check("g++")

    def test_clang(self):
        self.check("clang++")

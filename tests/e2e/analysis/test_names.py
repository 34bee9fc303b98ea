"""Functions whose names mislead: namesakes in several files, and lookalikes of allocators."""
import json

from support.harness import TestCase

FILL = """#include <stdlib.h>
static void *fill(int size) { return malloc(size); }
void *%s(int size) { return fill(size); }
"""


class Namesakes(TestCase):
    def make(self, name, sizes):
        """Records a program in which a static fill() of each file allocates so much."""
        for number, file in enumerate(sizes):
            path = self.scratch / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(FILL % f"part{number}")
        calls = "".join(f"void *part{number}(int); free(part{number}({size}));"
                        for number, size in enumerate(sizes.values()))
        (self.scratch / "main.c").write_text(f"#include <stdlib.h>\nint main(void) {{ {calls} }}")
        self.execute("gcc", "-g", "main.c", *(f"{name}/{file}" for file in sizes), "-o", "app")
        self.heapledger("run", "-o", f"{name}.heap", "./app")

    def entries(self, by, *command):
        return json.loads(self.heapledger(*command, "--format", "json", "--metric", "allocated",
                                          "--by", by).stdout)["entries"]

    def changes(self, old, new, by="function"):
        self.make("old", old)
        self.make("new", new)
        return [entry["change"] for entry in self.entries(by, "diff", "old.heap", "new.heap")]

    def test_they_stay_apart_in_every_grouping(self):
        for first, second in ("a.c", "b.c"), ("a/util.c", "b/util.c"):
            self.changes({first: 8000, second: 1000}, {first: 1000, second: 6000})
            for by in "stack", "function", "file":
                changes = self.entries(by, "diff", "old.heap", "new.heap")
                self.assertEqual([entry["change"] for entry in changes], [-7000, 5000], by)
            for by in "stack", "function", "line", "file":
                entries = self.entries(by, "report", "old.heap")
                self.assertEqual([entry["allocated"] for entry in entries], [8000, 1000], by)

    def test_a_function_whose_file_moved_still_matches(self):
        self.assertEqual(self.changes({"a.c": 100}, {"lib/c.c": 130}), [30])
        self.assertEqual(self.changes({"a.c": 100, "b.c": 500}, {"c.c": 130, "b.c": 400}),
                         [-100, 30])

    def test_one_with_nothing_to_compare_has_not_moved(self):
        self.assertEqual(self.changes({"a.c": 100, "b.c": 0}, {"a.c": 0, "b.c": 70}), [-100, 70])

    def test_a_call_of_a_namesake_is_no_recursion(self):
        (self.scratch / "a.c").write_text(FILL % "part")
        (self.scratch / "main.c").write_text(
            "void *part(int); static void *fill(void) { return part(9); } int main() { fill(); }")
        self.execute("gcc", "-g", "a.c", "main.c", "-o", "app")
        entry, = self.record("./app").json("--by", "stack")["entries"]
        self.assertEqual([frame["function"] for frame in entry["stack"]],
                         ["fill", "part", "fill", "main"])


class Lookalikes(TestCase):
    def headings(self, *flags, **options):
        recording = self.record(self.compile("explain/lookalikes.c", "-fno-builtin", *flags,
                                             "-fno-optimize-sibling-calls", **options))
        entries = recording.json("--metric", "allocated", "--by", "stack")["entries"]
        return {entry["allocated"]: entry["stack"][0]["function"] for entry in entries}

    def test_a_function_that_hands_out_no_block_is_no_wrapper(self):
        for compiler in "gcc", "clang":
            for level in "-O0", "-O2":
                self.assertEqual(self.headings(level, compiler=compiler),
                                 {1: "append_realloc", 2: "test_malloc", 3: "main", 4: "main"})

    def test_without_types_the_name_decides(self):
        self.assertEqual(set(self.headings("-O0", "-g1").values()), {"main"})

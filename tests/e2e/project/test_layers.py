"""scripts/check_layers.py, on small source trees."""
import runpy

from support import harness

CHECK = runpy.run_path(str(harness.ROOT / "scripts/check_layers.py"))
TABLE = """\
| `src/base/` | | nothing |
| `src/process/` | | `base` |
| &emsp;`procfs/` | | `base` |
| &emsp;`launch/` | | |
| `src/formats/` | | `process/procfs` |
"""
TREE = {"base/text.h": [], "process/procfs/maps.h": ["base/text.h"],
        "process/launch/start.h": ["process/procfs/maps.h"],
        "formats/file.h": ["process/procfs/maps.h", "base/text.h"],
        "formats/file.c": ["formats/file.h"]}


class Layers(harness.TestCase):
    def offences(self, files, excused=()):
        (self.scratch / "docs").mkdir(exist_ok=True)
        (self.scratch / "docs/architecture.md").write_text(TABLE)
        for name, includes in {**TREE, **files}.items():
            path = self.scratch / "src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f'#include "{used}"\n' for used in includes))
        return "\n".join(CHECK["offences"](self.scratch, set(excused)))

    def test_a_tree_that_follows_the_table_passes(self):
        self.assertEqual(self.offences({}), "")

    def test_the_use_of_one_room_opens_no_other(self):
        for spelling in "process/launch/start.h", "../process/launch/start.h":
            self.assertIn("src/formats/file.c:1: formats may not use process/launch/start.h",
                          self.offences({"formats/file.c": [spelling]}))

    def test_a_room_is_held_to_its_own_row(self):
        self.assertIn("process/procfs may not use process/launch",
                      self.offences({"process/procfs/stat.c": ["process/launch/start.h"]}))

    def test_a_room_needs_a_row(self):
        self.assertIn("src/formats/log: has no row", self.offences({"formats/log/line.c": []}))

    def test_a_crowded_folder_fails(self):
        self.assertIn("src/base: holds 30 .c files",
                      self.offences({f"base/part{number}.c": [] for number in range(30)}))

    def test_a_circle_fails_unless_it_is_named(self):
        circle = {"base/a.h": [], "base/a.c": ["base/b.h"], "base/b.h": ["base/c.h"],
                  "base/c.h": ["base/a.h"]}
        self.assertEqual(self.offences(circle),
                         "includes run in a circle: base/a -> base/b -> base/c -> base/a")
        self.assertEqual(self.offences(circle, [("base/a", "base/b")]), "")

    def test_an_excuse_ends_with_its_circle(self):
        self.assertIn("is untied", self.offences({}, [("formats/file", "base/text")]))

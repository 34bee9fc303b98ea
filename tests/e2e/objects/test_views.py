"""What the commands show of a scan's types and cycles, against what the programs make."""
from support import harness
from support.node import needs_node

ORDER, QUOTE, BOX = 1000, 104, 16


def by_type(recording, *options):
    entries = recording.json("--by", "type", "--top", "all", *options)["entries"]
    return {entry["type"]: (entry["live"], entry["leaked"]) for entry in entries if entry["type"]}


def cycles(recording, key, *options):
    return sorted(([step[key] for step in cycle["steps"]], cycle["doubtful"])
                  for cycle in recording.json(*options)["leaks"]["cycles"])


class Shop(harness.TestCase):
    def record_shop(self, orders, name):
        self.heapledger("run", "--leaks", "-o", name, self.compile("objects/shop.cpp"), orders)
        return harness.Recording(self, self.scratch / name)


class Types(Shop):
    def test_each_selection_has_its_own_types_and_cycles(self):
        shop = self.record_shop(100, "a.heap")
        parent, child = (process["pid"] for process in shop.json()["processes"])
        others = {"Quote": (25 * QUOTE, 5 * QUOTE), "Box<img>": (BOX, BOX)}
        self.assertEqual(by_type(shop), {"Order": (108 * ORDER, ORDER), **others})
        self.assertEqual(by_type(shop, "--process", "shop"), by_type(shop))
        self.assertEqual(by_type(shop, "--pid", parent), {"Order": (101 * ORDER, ORDER), **others})
        self.assertEqual(by_type(shop, "--pid", child), {"Order": (7 * ORDER, 0)})
        self.assertEqual(by_type(shop, "--filter", "lose_pair"),
                         {"Order": (ORDER, ORDER), "Box<img>": (BOX, BOX)})
        report = shop.json("--by", "type", "--top", "all")
        self.assertEqual(sum(entry["live"] for entry in report["entries"]),
                         report["totals"]["live"])

        self.assertEqual(cycles(shop, "type"), [(["Box<img>", "Order"], False)])
        self.assertEqual(cycles(shop, "type", "--pid", child), [])
        self.assertEqual(cycles(shop, "type", "--filter", "lose_quotes"), [])
        (self.scratch / "known").write_text("leak:lose_pair\n")
        self.assertEqual(cycles(shop, "type", "--suppressions", "known"), [])

    def test_a_diff_names_the_type_that_grew(self):
        self.record_shop(100, "a.heap")
        self.record_shop(300, "b.heap")
        text = self.heapledger("diff", "a.heap", "b.heap", "--by", "type").stdout
        self.assertRegex(text, r"\+195 KiB +Order +105 KiB → 301 KiB\n$")
        self.assertNotIn("Quote", text)


class Cycles(harness.TestCase):
    def test_a_loop_needs_no_debug_information(self):
        program = self.compile("objects/rings.c")
        self.execute("objcopy", "--strip-debug", program)
        rings = self.record(program, flags=["--leaks"])
        self.assertEqual(cycles(rings, "function"), [
            (["lose_list"], True), (["lose_pair", "new_child"], False), (["lose_ring"], False)])
        text = " ".join(self.heapledger("leaks", rings.path).stdout.split())
        self.assertIn("a cycle: block from lose_pair rings → block from new_child rings "
                      "→ block from lose_pair rings and", text)
        self.assertIn("a cycle, or only links back: block from lose_list", text)

    def test_the_links_of_containers_are_no_cycle(self):
        recording = self.record(self.compile("objects/cycles.cpp"), flags=["--leaks"])
        self.assertGreater(recording.under("draw", "leaked"), 0)
        self.assertEqual(cycles(recording, "function", "--filter", "draw"), [])
        self.assertEqual(len(cycles(recording, "function", "--filter", "file_away")), 1)


@needs_node
class Page(Shop):
    def test_the_page_shows_types_and_cycles_as_text(self):
        self.record_shop(100, "a.heap").report("-o", "page.html")
        self.record_shop(300, "b.heap")
        self.heapledger("diff", "a.heap", "b.heap", "--by", "type", "-o", "diff.html")
        result = self.execute("node", "--test-reporter=spec",
                              harness.ROOT / "web/tests/types.js", status=None)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

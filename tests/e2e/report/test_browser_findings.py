"""Text, JSON and the page say the same of unlike recordings."""
import itertools
import json
import re

from support import harness
from support.node import needs_node


def words(text):
    """Text breaks lines and spaces phrases where JSON has commas."""
    return re.sub(r"[\s,]+", " ", text).strip()


@needs_node
class Findings(harness.TestCase):
    def compare(self, name, recording, kinds, *options):
        findings = recording.json(*options)["findings"]
        self.assertLessEqual(kinds, {finding["kind"] for finding in findings}, name)
        overview = recording.report(*options)
        text = words(overview + recording.report("--growth", "--rss", *options))
        for finding in findings:
            if finding["kind"] == "growth":
                self.assertIn(words(finding["text"]), words(overview), name)
            else:
                self.assertIn(words(finding["text"]), text, name)
            if finding["site"]:
                self.assertIn(finding["site"]["function"], overview, name)

        # The head of the text has nothing else.
        head = words(overview.split("\n\n")[0]).split("the recording is complete")[1]
        for finding in findings:
            head = head.replace(words(finding["text"]), "", 1)
        self.assertEqual(head.strip(), "", name)
        self.assertEqual("Growing" in overview, "growth" in (f["kind"] for f in findings), name)

        recording.report("-o", f"{name}.html", *options)
        self.expected[name] = findings
        return overview

    def test_every_output_has_the_same_findings(self):
        self.expected = {}
        program = self.compile("explain/findings.c", "-pthread")
        stripped = self.scratch / "stripped"
        self.execute("objcopy", "--strip-all", program, stripped)

        growing = self.record(program, "grow", flags=["--leaks"])
        text = self.compare("growing", growing, {"growth", "leaks"})
        self.assertRegex(text, r"\n +held by `cache`")
        self.compare("stretch", growing, {"growth", "note"}, "--from", "10%", "--to", "90%")
        self.compare("mapping", self.record(program, "map"), {"mappings", "resident"})
        self.compare("leaking", self.record(program, "leak", flags=["--leaks"]),
                     {"leaks", "growth_note"})
        self.compare("stripped", self.record(stripped, "leak"), {"symbols"})
        family = self.record("sh", "-c", f"{program} grow & sleep 0.3; {program} map; wait")
        self.compare("family", family, {"processes"})
        self.compare("chosen", family, {"choice"}, "--process", program.name)

        times = [f"{tick['elapsed_ns']}ns" for tick in family.json()["timeline"]]
        cuts = [len(times) * part // 8 for part in (1, 4, 6, 7)] + [len(times) - 1]
        peaks = {f"{first}-{last}": family.json("--from", times[first], "--to", times[last])
                 ["totals"]["peak"] for first, last in itertools.combinations(cuts, 2)}
        (self.scratch / "findings.json").write_text(json.dumps([self.expected, peaks]))
        result = self.execute("node", "--test-reporter=spec",
                              harness.ROOT / "web/tests/findings.js", status=None, timeout=300)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

"""The README's commands work as they are written, and the manual's links lead somewhere."""
import re
import shlex
import subprocess

from support.harness import BUILD, ROOT, TestCase

PAGES = ROOT / "README.md", *ROOT.glob("docs/*.md")


def anchors(page):
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)]


class Readme(TestCase):
    def test_every_command_works_on_the_example(self):
        (self.scratch / "build").symlink_to(BUILD)
        (self.scratch / "src").symlink_to(ROOT / "src/analysis")
        (self.scratch / "job.py").write_text("rows = [str(n) for n in range(50000)]\n")
        commands = re.findall(r"(?:^\$ |\| `)heapledger ([^`\n]+)",
                              (ROOT / "README.md").read_text(), re.MULTILINE)
        self.assertGreater(len(commands), 5)
        printed = ""
        running = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(running.communicate)
        running.stdin.write(b"started\n")
        running.stdin.flush()
        running.stdout.readline()
        for command in commands:
            result = self.heapledger(*shlex.split(command.replace("PID", str(running.pid))))
            printed += result.stdout + result.stderr
        for finding in "render_page", "parse_query", "kept by the allocator", "job.py:1":
            self.assertIn(finding, printed)
        self.assertIn("<html", (self.scratch / "app.html").read_text())

    def test_every_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)",
                                             page.read_text()):
                with self.subTest(page=page.name, target=target, anchor=anchor):
                    path = page.parent / (target or page.name)
                    self.assertTrue(path.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(path))

    def test_the_manual_names_every_option(self):
        named = set(re.findall(r"--[a-z-]+|\B-\w\b", "".join(page.read_text() for page in PAGES)))
        commands = re.findall(r"^  (\w+)  ", self.heapledger("--help").stdout, re.MULTILINE)
        options = re.findall(r"^  (?:(-[^h]), |    )(--[a-z-]+)", "".join(
            self.heapledger(command, "--help").stdout for command in commands), re.MULTILINE)
        self.assertIn(("-o", "--output"), options)
        self.assertEqual([option for option in options if named.isdisjoint(option)], [])

"""The README's commands work as they are written, and the manual's links lead somewhere."""
import re
import shlex

from harness import BUILD, ROOT, TestCase


class Readme(TestCase):
    def test_every_command_works_on_the_example(self):
        (self.scratch / "build").symlink_to(BUILD)
        (self.scratch / "src").symlink_to(ROOT / "src/analysis")
        commands = re.findall(r"(?:^\$ |\| `)heapledger ([^`\n]+)",
                              (ROOT / "README.md").read_text(), re.MULTILINE)
        self.assertGreater(len(commands), 5)
        printed = ""
        for command in commands:
            result = self.heapledger(*shlex.split(command))
            printed += result.stdout + result.stderr
        for finding in "render_page", "parse_query", "kept by the allocator":
            self.assertIn(finding, printed)
        self.assertIn("<html", (self.scratch / "app.html").read_text())

    def test_every_link_leads_to_a_file(self):
        for page in ROOT / "README.md", *ROOT.glob("docs/*.md"):
            for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text()):
                with self.subTest(page=page.name, target=target):
                    self.assertTrue((page.parent / target).exists())

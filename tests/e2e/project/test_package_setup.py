"""scripts/need-packages, against stand-ins for the system's package tools."""
import shutil

from support import harness


class PackageSetup(harness.TestCase):
    def setUp(self):
        super().setUp()
        shutil.copy(harness.ROOT / "scripts/need-packages", self.scratch)
        (self.scratch / "packages").mkdir()
        (self.scratch / "packages/goal.txt").write_text(
            "# A comment.\n\nshell  sh\nwidget  no-such-widget\nnew-name|old-name\n")
        (self.scratch / "bin").mkdir()
        self.calls = self.scratch / "calls"
        self.calls.touch()
        self.stand_in("apt-get", 'echo "apt-get $*" >>calls')
        self.stand_in("sudo", 'printf "sudo " >>calls; exec "$@"')

    def stand_in(self, name, script):
        path = self.scratch / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def need(self, installed, system="ID=ubuntu", uid=0, known="new-name", status=0):
        (self.scratch / "os-release").write_text(f"{system}\n")
        self.stand_in("dpkg-query", f"echo '{installed}'")
        self.stand_in("apt-cache", f'[ "$2" = {known} ] && echo "Package: $2"')
        self.stand_in("id", f"echo {uid}")
        return self.execute("./need-packages", "goal", status=status, env={
            "PATH": f"{self.scratch}/bin:/usr/bin:/bin", "OS_RELEASE": "os-release"})

    def test_nothing_happens_when_all_is_installed_or_provided(self):
        result = self.need("installed shell \ninstalled other widget (= 1.0), new-name")
        self.assertEqual(result.stdout + result.stderr + self.calls.read_text(), "")

    def test_only_missing_packages_are_announced_and_installed(self):
        result = self.need("installed shell \nconfig-files widget \ninstalled widget-doc ")
        self.assertIn("Installing with apt-get: new-name widget\n", result.stdout)
        self.assertRegex(self.calls.read_text(),
                         r"\Aapt-get .*update\napt-get install( -\S+)* new-name widget\n\Z")

    def test_other_users_go_through_sudo(self):
        self.need("installed shell ", uid=1000)
        self.assertRegex(self.calls.read_text(), r"\Asudo apt-get .*\nsudo apt-get install .*\n\Z")

    def test_an_older_release_gets_the_older_name(self):
        result = self.need("installed shell widget", known="old-name")
        self.assertIn("apt-get: old-name\n", result.stdout)

    def test_another_system_is_only_told_what_is_missing(self):
        result = self.need("", system="ID=fedora", status=1)
        self.assertEqual(result.stderr.splitlines()[1:],
                         ["  no-such-widget (Debian calls it widget)"])
        self.assertEqual(self.calls.read_text(), "")

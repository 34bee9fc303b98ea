"""Secrets in arguments reach no file, and other arguments stay as they are."""
import os
import shlex

from support.harness import RECORDER, Recording, TestCase

SECRET = "s3cr3tvalue"
# Each % is a secret, and all else must stay.
MASKED = r"""
--password=% --db-passwd % -storepass % --API-KEY % --PaSsWoRd=% next
API_KEY=% PGPASSWORD=% SECRET_KEY_BASE=% -Dapp.clientSecret=% GITHUB_TOKEN=% --env=MYSQL_PWD=%
postgres://app:%@db/orders redis://:%@db:6379 'app:%@tcp(db)/x' --url=https://me:%@host/a@b
'https://host/?access_token=%&page=2' 'Server=db;Pwd=%;Port=1' -o user=me,password=%
-H 'Authorization: %' --header=X-Api-Key:% -d '{"user": "me", "password": "%", "n": 1}'
mysql -u root -p% shop
curl -u me:% -su me:% --user=me:% http://host:80/a@b
sshpass -p % ssh -p 22 host
redis-cli -a % ping
sh -c 'TOKEN=% make all; mysql -p% shop && mkdir -p out; app --secret "%" -v'
sh -c 'curl -H "Authorization: %" -u "me:%" host | app --password="%" last'
sh -c 'curl -d "{\"token\":\"%\"}" host'
ssh host 'app --token % --port 80'
""".strip().splitlines()
PLAIN = r"""
--password-file /run/pw --max-tokens 5 --tokenizer=bpe --no-password shop --key-size=2048 a
sort --key=2 -u a:b PWD=/home/me monkey=1 --bypass=yes --author=me --password-stdin x
cc -lsecret main.o token.c -o token -pthread std::token::next
mysql -p shop ssh://git@host:22/a git@host:a/b HEAD:a@{1} image:1@sha256:ab vault/token:latest
sh -c 'echo "a b" it\s; mkdir -p x' '' - -- = : @ "'" '\'
""".strip().splitlines()


class Secrets(TestCase):
    def shown(self, recording):
        report = recording.json()
        self.assertEqual(report["command"], report["processes"][0]["command"])
        return shlex.split(report["command"])[1:]

    def test_only_the_secrets_are_masked(self):
        for line in MASKED + PLAIN:
            with self.subTest(line):
                recording = self.record("true", *shlex.split(line.replace("%", SECRET)))
                self.assertEqual(self.shown(recording), shlex.split(line.replace("%", "***")))

    def test_awkward_values_are_masked_whole(self):
        recording = self.record("true", "--password=a b;c", "--token", "d 'e", "x://me:f@g/h@host")
        self.assertEqual(self.shown(recording)[:3], ["--password=***", "--token", "***"])
        recording = self.record("true", "x://me:a/b#c@host/d", "x://me:f@g@host",
                                f"https://{'t0ken' * 8}@host")
        self.assertEqual(self.shown(recording),
                         ["x://me:***@host/d", "x://me:***@host", "https://***@host"])

    def test_no_working_file_holds_one(self):
        script = f"/bin/true --password={SECRET}; kill -9 $PPID"
        self.record("sh", "-c", script, f"API_KEY={SECRET}", status=-9)
        self.execute("true", "--token", SECRET,
                     env={"LD_PRELOAD": str(RECORDER), "HEAPLEDGER_OUTPUT": "alone.heap"})
        files = list(self.scratch.glob("*.d/*"))
        self.assertGreaterEqual(len(files), 3)
        for file in files:
            with file.open("rb") as stream:
                self.assertNotIn(SECRET.encode(), stream.read(16 << 20), file)

    def test_one_that_is_stored_already_is_not_shown(self):
        self.record("sh", "-c", "kill -9 $PPID", f"--passward={SECRET}", status=-9)
        for file in self.scratch.glob("*.d/*"):
            file.write_bytes(file.read_bytes().replace(b"passward", b"password"))
        self.assertEqual(self.shown(Recording(self, "test.heap.d"))[-1], "--password=***")

    def test_a_recording_is_its_owners_alone(self):
        (self.scratch / "test.heap").touch(0o644)
        recording = self.record("true", preexec_fn=lambda: os.umask(0))
        self.assertEqual(recording.path.stat().st_mode & 0o777, 0o600)

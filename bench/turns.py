"""Times commands that take short turns on the whole machine, so that its changes of speed, which
last seconds, fall on all alike."""
import os
import select
import signal
import subprocess
import sys
import time
from statistics import mean
from typing import Dict, List, Optional

from measure import Bench, Command

# Long beside the time in which a command refills the caches.
TURN_SECONDS = 0.06


class Player:
    """Runs one command again and again, and is stopped between its turns."""

    def __init__(self, bench: Bench, prefix: Command, command: Command) -> None:
        self.bench, self.prefix, self.command = bench, prefix, command
        self.process: Optional["subprocess.Popen[bytes]"] = None
        self.used = 0.0
        self.times: List[float] = []

    def take_turn(self) -> None:
        words = [] if self.process else self.bench.behind(self.prefix, self.command)
        start = time.perf_counter()
        if self.process:
            os.killpg(self.process.pid, signal.SIGCONT)
        else:
            self.process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL, start_new_session=True)
        with open(os.pidfd_open(self.process.pid), "rb") as ending:
            ended = select.select([ending], [], [], TURN_SECONDS)[0]
        if not ended:
            os.killpg(self.process.pid, signal.SIGSTOP)
        self.used += time.perf_counter() - start
        if ended:
            status, self.process = self.process.wait(), None
            if status:
                sys.exit(f"{' '.join(self.prefix + self.command)} ended with {status}")
            self.times.append(self.used)
            self.used = 0.0

    def stop(self) -> None:
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def mean_seconds(players: Dict[str, Player], rounds: int) -> Dict[str, float]:
    """Goes on until the quickest has run `rounds` times, and every other at least once."""
    try:
        while (max(len(player.times) for player in players.values()) < rounds or
               not all(player.times for player in players.values())):
            for player in players.values():
                player.take_turn()
    finally:
        for player in players.values():
            player.stop()
    return {name: mean(player.times) for name, player in players.items()}

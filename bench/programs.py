"""The workloads that are timed. Each runs for a second or two at scale 1, and prints a digest."""
import sys
from dataclasses import dataclass
from typing import Callable, List

from measure import WORKLOADS, Bench, Command


@dataclass(frozen=True)
class Workload:
    name: str
    real: bool  # Someone else's program, rather than a loop around malloc.
    command: Callable[[Bench], Command]


def source(name: str) -> str:
    return str(WORKLOADS / name)


ALL: List[Workload] = [
    Workload("lua", True, lambda bench: [
        "lua5.4", source("markov.lua"), str(bench.scaled(20))]),
    # The python3 on the PATH may be a version manager's script, which starts dozens of shells.
    Workload("python", True, lambda bench: [
        sys.executable, "-B", source("refactor.py"), str(bench.scaled(40))]),
    Workload("sqlite", True, lambda bench: [
        "sqlite3", "-batch", "-bail", "-init", "/dev/null", ":memory:",
        f"CREATE TABLE scale AS SELECT {bench.scaled(80000)} AS messages",
        f".read '{source('mailbox.sql')}'"]),
    Workload("jq", True, lambda bench: [
        "jq", "-nc", "--argjson", "batches", str(bench.scaled(10)), "-f", source("requests.jq")]),
    Workload("clang", True, lambda bench: [
        "clang++", "-std=c++17", "-O1", "-S", "-o", "/dev/null",
        f"-DMACHINES={bench.scaled(2)}", source("machines.cpp")]),
    Workload("threads", False, lambda bench: [
        bench.program("exchange"), str(bench.scaled(4000000))]),
    Workload("malloc", False, lambda bench: [
        bench.program("turnover"), str(bench.scaled(40000000))]),
]

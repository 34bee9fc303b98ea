"""Makes logs: with glibc's own tracer, and from a seeded history whose totals are known."""
import json
import random

from support import harness
from support import mtrace_logs

TRACED = {"LD_PRELOAD": mtrace_logs.GLIBC_TRACER, "MALLOC_TRACE": "app.log"}
STACKS = [[(0x401231, "_ZN4shed4fillEi", 0x18), (0x401300 + 16 * i, "main", 0x20 + 16 * i)]
          for i in range(4)]


def history(seed, length=600):
    """Returns calls (name, old block, new block, size, caller) and the totals that they give."""
    chance = random.Random(seed)
    live, calls, unknown, peak, made = {}, [], 0, 0, 0
    for _ in range(length):
        name = chance.choice(["malloc"] * 3 + ["free"] * 2 + ["realloc", "stray", "failed"])
        old = chance.choice(sorted(live)) if live else None
        new = chance.choice([at for at in range(0x1000, 0x5000, 16) if at not in live])
        size = chance.choice([0, 1, 24, 4096, 1 << 33])
        if name == "stray":
            name, old, new, unknown = "free", new, None, unknown + 1
        elif name == "failed":
            name, new, size = "realloc", 0, 1 << 62
        elif name == "malloc" or not old:
            name, old, live[new], made = "malloc", None, size, made + 1
        else:
            del live[old]
            if name == "realloc":
                new, size = chance.choice([old, new]), size or 8
                live[new], made = size, made + 1
        calls.append((name, old, new, size, chance.randrange(len(STACKS))))
        peak = max(peak, sum(live.values()))
    return calls, {"live": sum(live.values()), "live_blocks": len(live), "peak": peak,
                   "allocations": made, "unknown_frees": unknown}


def as_mtrace(calls, caller="@ ./a:b (c) [2]/app:(fill+{0:x})[0x11{0:02x}] "):
    lines = ["= Start"]
    for name, old, new, size, site in calls:
        where, amount = caller.format(site), hex(size) if size else "0"
        if name == "malloc":
            lines.append(f"{where}+ {new:#x} {amount}")
        elif name == "free":
            lines.append(f"{where}- {old:#x}")
        elif not new:
            lines.append(f"{where}! {hex(old) if old else '(nil)'} {amount}")
        else:
            lines += [f"{where}< {old:#x}", f"{where}> {new:#x} {amount}"]
    return "\n".join(lines) + "\n"


def as_libmtrace(calls, form="compact"):
    """Call N comes from thread 70 + N % 3, N milliseconds after the start."""
    lines, defined = [], {}
    for number, (name, old, new, size, site) in enumerate(calls):
        thread, time = 70 + number % 3, f"{1700000000 + number // 1000}.{number % 1000:03}000"
        arguments = {"malloc": size, "free": hex(old or 0), "realloc": f"{old or 0:#x}, {size}"}
        shown = f"{name[:2].upper()}$" if form == "compact" else name
        call = f"{shown}({arguments[name]})"
        result = "" if name == "free" else f" = {new:#x}"
        lines.append(f"[pid:{thread}] [ts:{time}] {call}{result} [ts:0.000001]" if form == "readme"
                     else f"[t:{thread}][t:{time}] {call}{result.replace(' ', '')}")
        for address, function, offset in STACKS[site]:
            if form != "compact":
                lines.append(f"# [<{address:#x}>] {function}+{offset:#x}")
                continue
            if function not in defined:
                defined[function] = len(defined)
                lines.append(f"[f:{defined[function]}][{address - offset:x}-409000][{function}]")
            lines.append(f"#{address:x}#{defined[function]}#{offset:x}")
    return "\n".join(lines) + "\n"


def line_of(mark):
    lines = (harness.PROGRAMS / "logs/orchard.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


class TestCase(harness.TestCase):
    def write(self, content, name="app.log"):
        path = self.scratch / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, content=None, *options):
        """The JSON report of app.log, which is first given `content` unless that is None."""
        if content is not None:
            self.write(content)
        return json.loads(self.heapledger("report", "app.log", "--format", "json", *options).stdout)

    def assert_totals(self, report, expected):
        found = {**report["totals"], **report["log"]}
        self.assertEqual({key: found[key] for key in expected}, expected)

    def orchard(self, *flags, output="orchard"):
        return self.compile("logs/orchard.c", "-O0", "-fno-builtin", *flags, output=output)

    def trace_orchard(self, *flags, output="orchard"):
        program = self.orchard(*flags, output=output)
        self.execute(f"./{output}", env=TRACED)
        return program

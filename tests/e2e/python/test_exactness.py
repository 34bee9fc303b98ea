"""Random programs against two oracles: tracemalloc, and the interpreter's own frames."""
import json
import os
import random

from support import python_harness
from support.python_harness import KEPT, PYTHON

SEEDS = range(int(os.environ.get("HEAPLEDGER_PYTHON_SEEDS", 2)))

# Tuples and a few other types, small ints too from 3.14, are recycled past any allocator. These
# expressions make none.
VALUES = ['b"x" * size', '"é" * size', "ARRAY * size", "WIDE << size", '("é" * size).encode()',
          'repr(b"x" * size)']
NAMES = ["plain", "größe", "функция", "関数", "𠮷"]
CALLS = [
    "{f}(n)",
    "for i in range(3):\n    {f}(n + i)",
    "sorted([n, n + 1], key=lambda i: {f}(i) or 0)",
    "list(map({f}, [n]))",
    "[{f}(i) for i in (n, n + 2)]",
    "sum(1 for i in (n, n + 3) if {f}(i))",
    "def inner():\n    yield\n    {f}(n)\n    yield\ndef outer():\n    yield from inner()\n"
    "list(outer())",
    "def catcher():\n    try:\n        yield\n    except KeyError:\n        {f}(n)\n        yield\n"
    "it = catcher()\nnext(it)\nit.throw(KeyError())",
    "try:\n    raise ValueError(n)\nexcept ValueError:\n    {f}(n)\nfinally:\n    {f}(n + 1)",
    "class Made:\n    def __init__(self):\n        {f}(n)\n    def __del__(self):\n"
    "        {f}(n + 1)\nfor i in range(3):\n    Made()",
    "threads = [Thread(target={f}, args=[n + i]) for i in range(2)]\n"
    "[t.start() for t in threads]\n[t.join() for t in threads]",
    "async def task():\n    await Pause()\n    {f}(n)\nfinish(task())",
    "CFUNCTYPE(None, c_int)({f})(n)",
    "descend(200, {f}, n)",
    "for i in range(1, 4):\n"
    "    exec(compile('\\n' * i + 'kept[slot] = ARRAY * 50 * i\\n{f}(n)',"
    " '<made %d>' % i, 'exec'), globals(), dict(n=n, i=i, slot=next(slots)))",
]
START = """\
import os, sys
from ctypes import CFUNCTYPE, c_int
from threading import Thread
sys.setswitchinterval(1e-5)
sys.setrecursionlimit(5000)
ARRAY = bytearray(1)
WIDE = 1 << 99
kept = [None] * 20000
slots = iter(range(len(kept)))
class Pause:
    def __await__(self):
        yield
def finish(coroutine):
    for _ in coroutine.__await__():
        pass
def descend(depth, function, n):
    return descend(depth - 1, function, n) if depth else function(n)
"""
WITH_ASYNCIO = """\
import asyncio
async def job(function):
    await asyncio.sleep(0)
    function(1)
    await asyncio.get_running_loop().run_in_executor(None, function, 2)
async def jobs():
    await asyncio.gather(*map(job, tops))
asyncio.run(jobs())
"""
END = """\
for function in tops:
    function(0)
kept[:] = [value for value in kept if sys.getsizeof(value) % 3]
if sys.argv[1:] == ["trace"]:
    import tracemalloc
    print([[os.path.basename(s.traceback[0].filename), s.traceback[0].lineno, s.size]
           for s in tracemalloc.take_snapshot().statistics("lineno")], flush=True)
if sys.argv[1:]:
    os._exit(0)
"""


def make_program(seed):
    """Three layers of functions, each of which calls the one below. Every way to call is used."""
    chance = random.Random(seed)
    calls = chance.sample(CALLS, len(CALLS))
    lines, below = [], []
    for layer in range(3):
        names = [f"{chance.choice(NAMES)}_{layer}_{i}" for i in range(8)]
        for name in names:
            body = []
            for _ in range(chance.randint(1, 3)):
                size = chance.choice([chance.randint(2, 400), chance.randint(400, 9000)])
                body += chance.choice([[], [""] * 300, ["n += 0"] * 150])
                body += ["slot = next(slots)", f"size = n + {size}",
                         f"kept[slot] = {chance.choice(VALUES)}  {KEPT}"]
            if below:
                calls.append(calls.pop(0))
                body += calls[0].format(f=chance.choice(below)).split("\n")
            lines += [f"def {name}(n):", *(f"    {line}" for line in body)]
        below = names
    return "\n".join([START, *lines, f"tops = [{', '.join(below)}]",
                      "" if seed % 2 else WITH_ASYNCIO, END])


class RandomPrograms(python_harness.TestCase):
    def test_live_bytes_by_line_are_tracemallocs(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                job = self.script(make_program(seed))
                output = self.execute(PYTHON, "-S", "-X", "tracemalloc", job, "trace").stdout
                theirs = {(file, line): size
                          for file, line, size in json.loads(output.replace("'", '"'))}
                report = self.own_stacks(self.record(PYTHON, "-S", job, "stay", flags=["-q"]))
                self.assert_complete(report)
                ours = python_harness.by_line(report)
                lines = [("job.py", number) for number, line
                         in enumerate(self.source.split("\n"), 1) if line.endswith(KEPT)]
                lines += [(f"<made {i}>", i + 1) for i in (1, 2, 3)]
                self.assertGreater(sum(ours[line] > 0 for line in lines), 20)
                self.assertEqual({line: ours[line] for line in lines},
                                 {line: theirs.get(line, 0) for line in lines})

    def test_every_stack_is_the_interpreters_own(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.check_stacks(self.script(make_program(seed), "jöb 関.py"))

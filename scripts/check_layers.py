"""Holds src/ to the table in docs/architecture.md, and keeps its includes out of circles."""
import re
import sys
from collections import Counter, deque
from pathlib import Path, PurePosixPath
from typing import Deque, Dict, Iterator, List, Set, Tuple

TABLE = "docs/architecture.md"
MOST_SOURCES_IN_A_FOLDER = 22

FIRST_CALL = "a hook may be called before any constructor, and starts the recorder that it serves"

# The only includes that may close a circle: from a module, to a module, and why.
CIRCLES: Dict[Tuple[str, str], str] = {
    ("recorder/hooks/next", "recorder/lifecycle/startup"): FIRST_CALL,
    ("recorder/events/events", "recorder/lifecycle/startup"): FIRST_CALL,
}

Graph = Dict[str, Set[str]]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)


def read_table(text: str) -> Graph:
    """Maps each folder to those that it may use, rooms included. A row names only rows above it."""
    allowed: Graph = {}
    layer = ""
    for first, uses in re.findall(r"^\| ((?:`src|&emsp;`)[\w/]+`).*\|(.*)\|$", text, re.MULTILINE):
        name = first.split("`")[1].strip("/")
        if name.startswith("src/"):
            folder = layer = name[len("src/"):]
        else:
            folder = f"{layer}/{name}"
        if folder != layer and not uses.strip():
            allowed[folder] = allowed[layer]
            continue
        named = ({above for above in allowed if not is_within(above, "recorder")}
                 if uses.strip().startswith("all of") else set(re.findall(r"`([\w/]+)`", uses)))
        allowed[folder] = {folder}.union(*(allowed[other] for other in named))
    return allowed


def read_includes(src: Path) -> Dict[str, List[Tuple[int, str]]]:
    """Each file's includes of other files of src/, with their lines."""
    found: Dict[str, List[Tuple[int, str]]] = {}
    for path in sorted(src.rglob("*.[ch]")):
        includes = found[str(path.relative_to(src))] = []
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = re.match(r'\s*#\s*include\s*["<](.+?)[">]', line)
            places = [(start / match[1]).resolve() for start in (path.parent, src)] if match else []
            includes += [(number, str(place.relative_to(src))) for place in places
                         if place.is_file() and src in place.parents][:1]
    return found


def folder_offences(files: List[str], allowed: Graph) -> Iterator[str]:
    folders = {str(folder) for name in files for folder in list(PurePosixPath(name).parents)[-3:-1]}
    for folder in sorted(folders - allowed.keys()):
        yield f"src/{folder}: has no row in the table of {TABLE}"
    for folder in sorted(allowed.keys() - folders):
        yield f"{TABLE}: src/{folder} has a row, but no files"
    for folder, count in Counter(folder_of(name) for name in files if name.endswith(".c")).items():
        if count > MOST_SOURCES_IN_A_FOLDER:
            yield f"src/{folder}: holds {count} .c files; group them into rooms by job"


def layer_offences(name: str, includes: List[Tuple[int, str]], allowed: Graph) -> Iterator[str]:
    room = "/".join(PurePosixPath(name).parent.parts[:2])
    for number, used in includes:
        if room in allowed and not any(is_within(used, folder) for folder in allowed[room]):
            yield f"src/{name}:{number}: {room} may not use {used}; see {TABLE}"


def shortest_circle(graph: Graph, start: str) -> List[str]:
    paths: Deque[List[str]] = deque([[start]])
    seen: Set[str] = set()
    while paths:
        path = paths.popleft()
        for module in sorted(graph[path[-1]] - seen):
            if module == start:
                return path
            seen.add(module)
            paths.append([*path, module])
    return []


def circle_offences(includes: Dict[str, List[Tuple[int, str]]],
                    excused: Set[Tuple[str, str]]) -> Iterator[str]:
    """A module is a .c file with its .h."""
    graph: Graph = {name[:-2]: set() for name in includes}
    for name, lines in includes.items():
        graph[name[:-2]] |= {used[:-2] for _, used in lines} - {name[:-2]}
    for user, used in sorted(excused):
        if used not in graph.get(user, ()) or not shortest_circle(graph, user):
            yield f"scripts/check_layers.py: {user} -> {used} is untied; delete it from CIRCLES"
    rest = {user: {used for used in graph[user] if (user, used) not in excused} for user in graph}
    named: Set[str] = set()
    for circle in sorted((shortest_circle(rest, module) for module in rest), key=len):
        if not named.issuperset(circle):
            named.update(circle)
            yield "includes run in a circle: " + " -> ".join([*circle, circle[0]])


def offences(root: Path, excused: Set[Tuple[str, str]]) -> Iterator[str]:
    allowed = read_table((root / TABLE).read_text())
    includes = read_includes(root.resolve() / "src")
    yield from folder_offences(list(includes), allowed)
    for name, lines in includes.items():
        yield from layer_offences(name, lines, allowed)
    yield from circle_offences(includes, excused)


if __name__ == "__main__":
    sys.exit("\n".join(offences(Path(__file__).resolve().parents[1], set(CIRCLES))) or 0)

"""routes.py REQUESTS: coroutines answer requests through a chain of filters, and render a page."""
import asyncio
import html
import sys
from typing import Awaitable, Callable, Dict, Iterator, List
from urllib.parse import parse_qs, urlencode

Handler = Callable[[Dict[str, str]], Awaitable[str]]


def menu(path: List[str], depth: int) -> Iterator[str]:
    yield f"<li>{html.escape('/'.join(path))}<ul>"
    for choice in "ab" if depth else "":
        yield from menu([*path, choice], depth - 1)
    yield "</ul>"


async def page(request: Dict[str, str]) -> str:
    await asyncio.sleep(0)
    return "".join(menu(parse_qs(request["query"])["user"], 5))


def with_header(name: str, handler: Handler) -> Handler:
    async def run(request: Dict[str, str]) -> str:
        return await handler({**request, name: name.title()}) + f"<!-- {name} -->"
    return run


async def serve(count: int) -> int:
    handler: Handler = page
    for number in range(12):
        handler = with_header(f"x-filter-{number}", handler)
    sent = 0
    for first in range(0, count, 10):
        requests = ({"query": urlencode({"user": f"<{first + i}>"})} for i in range(10))
        sent += sum(map(len, await asyncio.gather(*map(handler, requests))))
    return sent


print(asyncio.run(serve(int(sys.argv[1]))))

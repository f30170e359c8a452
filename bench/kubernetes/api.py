"""A bare client of the API server. It costs little, so that the server sets the pace."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

CONNECTIONS = 64
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class BenchmarkError(Exception):
    """The run has no figures."""


@dataclass(frozen=True)
class Api:
    port: int
    tls: ssl.SSLContext
    token: str

    async def get(self, path: str) -> Json:
        body = b"".join([chunk async for chunk in self.stream(path)])
        answer: Json = json.loads(body)
        return answer

    async def count(self, path: str) -> int:
        page = await self.get(f"{path}?limit=1")
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))

    async def stream(self, path: str, accept: str = "application/json") -> AsyncIterator[bytes]:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port, ssl=self.tls)
        with closing(writer):
            writer.write(self._request("GET", path, b"", accept))
            async for chunk in _answer(reader, path):
                yield chunk

    async def watch(self, path: str, version: str) -> AsyncIterator[Json]:
        """The metadata of each object that changes. `path` has a query."""
        while True:  # The server closes a watch that lags in a burst.
            rest = b""
            async for chunk in self.stream(
                f"{path}&watch=1&resourceVersion={version}", METADATA_ONLY
            ):
                *lines, rest = (rest + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        raise BenchmarkError(f"a watch failed: {event['object']['message']}")
                    version = event["object"]["metadata"]["resourceVersion"]
                    yield event["object"]["metadata"]

    async def post_all(self, requests: Iterable[tuple[str, Json]]) -> None:
        shared = iter(requests)

        async def post_some() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port, ssl=self.tls)
            with closing(writer):
                for path, body in shared:
                    writer.write(self._request("POST", path, json.dumps(body).encode(), "*/*"))
                    async for _ in _answer(reader, path):
                        pass

        await asyncio.gather(*(post_some() for _ in range(CONNECTIONS)))

    def _request(self, method: str, path: str, body: bytes, accept: str) -> bytes:
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self.token}\r\n"
            f"Accept: {accept}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return head.encode() + body


async def _answer(reader: asyncio.StreamReader, path: str) -> AsyncIterator[bytes]:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if not head.startswith(b"http/1.1 2"):
        raise BenchmarkError(f"{path}: {head.splitlines()[0]!r} {await reader.read(500)!r}")
    _, has_length, rest = head.partition(b"\r\ncontent-length: ")
    if has_length:
        yield await reader.readexactly(int(rest.split()[0]))
        return
    while size := int(await reader.readline(), 16):
        yield (await reader.readexactly(size + 2))[:-2]
    await reader.readline()

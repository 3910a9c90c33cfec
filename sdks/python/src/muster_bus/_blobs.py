import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any
from urllib.parse import quote

from ._errors import MusterError
from ._http import Transport
from ._messages import JsonObject

CHUNK_BYTES = 2**16


class Blobs:
    """Files that travel beside the bus, and are never held whole. Each method blocks its thread."""

    def __init__(self, transport: Transport, path: str = "") -> None:
        self._transport = transport
        self._path = path

    def write(self, content: bytes | IO[bytes] | Iterable[bytes]) -> JsonObject:
        """Gives a reference, `{ $blob, sha256, size }`, which can stand in any payload."""
        headers = {"Content-Type": "application/octet-stream"}
        reference: JsonObject = self._transport.json("POST", self._path, content, headers)
        return reference

    def read(self, reference: Mapping[str, Any]) -> Iterator[bytes]:
        """The file, piece by piece. One that is damaged or cut short raises before its last piece."""
        digest, held = hashlib.sha256(), b""
        with self._transport.open(
            "GET", f"{self._path}/{quote(reference['$blob'], safe='')}", None, {}
        ) as answer:
            while piece := answer.read(CHUNK_BYTES):
                if held:
                    yield held
                digest.update(held := piece)
        if digest.hexdigest() != reference["sha256"]:
            raise MusterError("hash-mismatch", "The blob's bytes are not those that its reference names.")
        yield held

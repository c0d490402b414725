"""Two things that all of AWS shares: Signature Version 4, and the framing of event streams."""

import hashlib
import hmac
import json
import struct
import zlib
from urllib.parse import quote, urlsplit

_STRING_HEADER = 7


def signature(request, signed_headers, scope, secret):
    """The signature of a POST with no query. `scope` is `date/region/service/aws4_request`."""
    canonical = [
        "POST",
        # Every service but S3 signs the path with its escapes escaped again.
        quote(urlsplit(request.target).path),
        "",
        *(f"{name}:{' '.join(request.headers[name].split())}" for name in signed_headers),
        "",
        ";".join(signed_headers),
        hashlib.sha256(request.raw).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    signed = "\n".join(["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, digest])
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), signed]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def frame(event_type, /, **fields):
    """One message of an `application/vnd.amazon.eventstream`."""
    values = {
        ":message-type": "event",
        ":event-type": event_type,
        ":content-type": "application/json",
    }
    headers = b"".join(
        bytes([len(name)])
        + name.encode()
        + struct.pack(">BH", _STRING_HEADER, len(value))
        + value.encode()
        for name, value in values.items()
    )
    payload = json.dumps(fields).encode()
    # The total counts the two lengths and the two checksums, of four bytes each.
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return _checksummed(_checksummed(prelude) + headers + payload)


def _checksummed(data):
    return data + struct.pack(">I", zlib.crc32(data))

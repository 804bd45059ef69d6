"""Fingerprints of files and settings."""

import hashlib
import json
from typing import Any


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def make_key(*identity: Any) -> str:
    return digest(json.dumps(identity, sort_keys=True).encode())

"""Keys that stand for content, so that work is redone only when its inputs change."""

import hashlib
import json


def content_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]

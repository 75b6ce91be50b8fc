"""Signatures and encrypted reasoning. They carry their own facts, so any fake can check them."""

import base64
import hashlib
import json
import uuid


def digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def seal(**facts):
    facts["id"] = uuid.uuid4().hex[:8]
    return base64.b64encode(json.dumps([facts, digest(facts)]).encode()).decode()


def unseal(sealed):
    """The facts in a seal, or None if no fake made it."""
    try:
        facts, check = json.loads(base64.b64decode(sealed, validate=True))
    except (ValueError, TypeError):
        return None
    return facts if check == digest(facts) else None

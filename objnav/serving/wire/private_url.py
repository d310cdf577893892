"""URLs that carry their own token, such as `http://127.0.0.1:41234/token-0f3a...`.

Every user of a host can reach a loopback port, so a server that objnav starts for one user answers only
under a random path. The token is in the path so that any HTTP client can use the URL as it is. A cookie would
not do for the pages: browsers send it to every port of the host, including those of other users.
"""

from __future__ import annotations

import re
import secrets

_TOKEN = re.compile(r"token-[0-9a-f]{32}")


def new_token() -> str:
    return f"token-{secrets.token_hex(16)}"


def hide_tokens(text: str) -> str:
    """Make a URL, or any text that contains one, safe to log or store."""
    return _TOKEN.sub("token-<hidden>", text)

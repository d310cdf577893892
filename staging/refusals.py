"""Explains a server's response when it is not the archive."""

from __future__ import annotations

from objnav.core.errors import InputError, ObjnavError, ServerError
from staging.archives import PUBLISHED, Archive

BY_HAND = "download it in a browser and give its folder with --archives"


def is_message(head: bytes) -> bool:
    """Whether the bytes are JSON or HTML. Errors may have status 200, so only the content identifies them."""
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"<"))


def refusal(archive: Archive, status: int, head: bytes) -> ObjnavError:
    """Build the error. It never quotes the body, because a server may echo credentials."""
    is_page = is_message(head) and b"<html" in head.lower()
    if archive.needs_token:
        if status == 401 or b"request.unauthorized" in head:
            return InputError(
                f"The Matterport token was rejected for {archive.name}. Use an API token's id and secret, "
                "not the web login. A token made before HM3D access was approved fails: make a new one."
            )
        if status in (403, 404) or b"not.found" in head:
            return InputError(
                f"The token's account has no access to {archive.name}. Request HM3D access from "
                "Matterport, wait for the approval, then make a new token."
            )
        if is_page:
            return InputError(
                f"A login page came in place of {archive.name}, so the token was not accepted. Use an API "
                "token's id and secret, made after HM3D access was approved."
            )
    if status >= 300:
        hint = "Check that the URL is right and has not expired"
        if status == 401 and PUBLISHED[archive.name].needs_token:
            hint = 'If this mirror is to get the token, add "send_token": true to its entry in --sources'
        return ServerError(f"HTTP {status} for {archive.name} from {archive.origin}. {hint}, or {BY_HAND}.")
    sent = "A web page, such as a quota or login page," if is_page else "An error message"
    return ServerError(
        f"{sent} came in place of {archive.name} from {archive.origin}. Try again later, or {BY_HAND}."
    )

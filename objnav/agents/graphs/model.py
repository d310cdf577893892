"""Calls a model at an OpenAI-compatible endpoint."""

from __future__ import annotations

import contextlib
import importlib.util
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Callable, Generator, Sequence
from urllib.parse import urlsplit

import numpy as np

from objnav.agents.graphs.answer import ParsedAnswer
from objnav.core.errors import InputError, ObjnavError, Range
from objnav.core.extras import install_command
from objnav.serving.wire.images import encode_png

if TYPE_CHECKING:
    import openai

_REMEDIES = {
    401: "Check OPENAI_API_KEY.",
    403: "Check OPENAI_API_KEY.",
    404: "Check the model's name, and that OPENAI_BASE_URL ends as the provider says, usually in /v1.",
    429: "Check your quota, or use fewer workers.",
}


class ModelError(ObjnavError):
    """The model gave no usable reply. objnav never invents an action to replace it."""


@dataclass(frozen=True)
class Question:
    prompt: str
    system: str = ""
    images: Sequence[np.ndarray] = ()
    temperature: float | None = None
    max_tokens: int | None = None

    def messages(self) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = [
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encode_png(image)}"}}
            for image in self.images
        ]
        content = [*parts, {"type": "text", "text": self.prompt}] if parts else self.prompt
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": content}]


class Model:
    """A model endpoint. Its settings come from the environment, and are checked when it is created."""

    def __init__(self, name: str | None, *, limit_tokens: bool = True) -> None:
        """If `limit_tokens` is false, `max_tokens` is not sent, and the endpoint's own limit applies."""
        self.name = name or _variable("OBJNAV_MODEL")
        self._url, self._key = _variable("OPENAI_BASE_URL"), _variable("OPENAI_API_KEY")
        self._timeout = _whole_variable("OBJNAV_MODEL_TIMEOUT", default=120, least=1)
        self._retries = _whole_variable("OBJNAV_MODEL_RETRIES", default=4, least=0)
        self._limit_name, self._limit_tokens = "max_tokens", limit_tokens
        if not self.name:
            raise InputError("This graph calls a model. Name one with --model or OBJNAV_MODEL.")
        if not (self._url or self._key):
            raise InputError(
                "This graph calls a model. Set OPENAI_BASE_URL to an OpenAI-compatible endpoint, "
                "and OPENAI_API_KEY if it needs one."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY must be printable ASCII. Copy the key again.")
        self._host = _host_of(self._url) if self._url else "OpenAI"
        if importlib.util.find_spec("openai") is None:
            raise InputError(
                f"This graph calls a model, which needs OpenAI's client. Run: {install_command('llm')}"
            )

    def ask(self, question: Question, on_text: Callable[[str], None] | None = None) -> ParsedAnswer:
        """Ask the model. If `on_text` is given, it receives the reply piece by piece."""
        answer = ParsedAnswer()
        with contextlib.closing(self._pieces(question, answer, stream=on_text is not None)) as pieces:
            for piece in pieces:
                answer.reply += piece
                if on_text and piece:
                    on_text(piece)
        if on_text and answer.finish_reason is None:
            raise ModelError(f"{self.name} at {self._host} did not finish a reply. Check that server's log.")
        return answer

    def _pieces(
        self, question: Question, answer: ParsedAnswer, *, stream: bool
    ) -> Generator[str, None, None]:
        try:
            response = self._request(question, stream=stream)
            with response if stream else contextlib.nullcontext([response]) as parts:
                for part in parts:
                    if part.usage:
                        answer.prompt_tokens = part.usage.prompt_tokens
                        answer.completion_tokens = part.usage.completion_tokens
                    for choice in part.choices or ():
                        answer.finish_reason = choice.finish_reason or answer.finish_reason
                        message = choice.delta if stream else choice.message
                        answer.refusal += message.refusal or ""
                        content = message.content or ""
                        if not isinstance(content, str):
                            raise TypeError("its content is not text")
                        yield content
        except Exception as error:  # the client passes on its transport's errors, and malformed replies
            raise self._explained(error) from None

    def _request(self, question: Question, *, stream: bool) -> Any:
        import openai

        limit = question.max_tokens if self._limit_tokens else None
        options: dict[str, Any] = {"temperature": question.temperature, self._limit_name: limit}
        if stream:
            options.update(stream=True, stream_options={"include_usage": True})
        given = {name: value for name, value in options.items() if value is not None}
        try:
            return self._client.chat.completions.create(
                **{"model": self.name, "messages": question.messages(), **given}
            )
        except openai.BadRequestError as error:
            if error.param != "max_tokens" or self._limit_name != "max_tokens":
                raise
        # OpenAI's reasoning models take only the newer name, which many other servers ignore.
        self._limit_name = "max_completion_tokens"
        return self._request(question, stream=stream)

    @cached_property
    def _client(self) -> openai.OpenAI:
        import openai

        return openai.OpenAI(
            base_url=self._url or "https://api.openai.com/v1",
            api_key=self._key or "none",
            timeout=self._timeout,
            max_retries=self._retries,
        )

    def _explained(self, error: Exception) -> ModelError:
        import openai

        if isinstance(error, openai.APITimeoutError):
            cause, remedy = f"was silent for {self._timeout} s", "Raise OBJNAV_MODEL_TIMEOUT to wait longer."
        elif isinstance(error, openai.APIConnectionError):
            cause, remedy = "cannot be reached", "Check OPENAI_BASE_URL, and that its server is running."
        elif isinstance(error, openai.APIStatusError):
            said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
            cause = f"answered {error.status_code} ({self._without_key(said)})"
            remedy = _REMEDIES.get(error.status_code, "Check that server's log.")
        else:
            cause = f"sent a broken reply ({self._without_key(error)})"
            remedy = "Check that OPENAI_BASE_URL is an OpenAI-compatible endpoint."
        return ModelError(f"{self.name} at {self._host} {cause}. {remedy}")

    def _without_key(self, said: object) -> str:
        return (str(said).replace(self._key, "[key]") if self._key else str(said))[:300]


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _whole_variable(name: str, *, default: int, least: int) -> int:
    text = _variable(name) or str(default)
    return int(Range(least, 86_400, whole=True).validate(name, float(text) if text.isdecimal() else text))


def _host_of(url: str) -> str:
    """Return the URL's host, which is the only part that cannot contain a secret."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    raise InputError("OPENAI_BASE_URL must look like http://127.0.0.1:11434/v1.")

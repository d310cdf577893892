"""A model's reply, and whether an agent may act on it."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass

# OpenAI's finish reasons, and the spellings of endpoints that imitate it.
_CUT_OFF = ("length", "max_tokens", "model_length")
_REFUSED = ("content_filter", "refusal", "safety")
# Many endpoints mark no refusal. This is narrow, since "Sorry, I can't see a bed. LEFT" is an answer.
_REFUSAL_IN_WORDS = re.compile(
    r"((I['’]m sorry|I am sorry|Sorry|I apologi[sz]e|Unfortunately)[,.]? (but )?)?"
    r"I( can['’]t| cannot| won['’]t|(['’]m| am) (unable|not able) to) "
    r"(help(?! but| \w+ing)|assist|comply|fulfill?|do that)\b.*",
    re.IGNORECASE,
)


class Fault(str, enum.Enum):
    CUT_OFF = "cut off by the token limit"
    REFUSAL = "a refusal"
    EMPTY = "empty"

    @property
    def remedy(self) -> str:
        if self is Fault.CUT_OFF:
            return "Raise the node's max_tokens, or the limit of the model's server."
        return "Read the transcript, and change the prompt or the model."


@dataclass
class ParsedAnswer:
    reply: str = ""
    finish_reason: str | None = None
    prompt_tokens: int | None = None  # None where the endpoint does not count
    completion_tokens: int | None = None
    refusal: str = ""  # where the endpoint sends one apart from the reply

    @property
    def fault(self) -> Fault | None:
        reason = str(self.finish_reason).lower()
        said = self.reply.rpartition("</think>")[2].strip()  # some servers leave the reasoning in the reply
        if reason in _CUT_OFF:
            return Fault.CUT_OFF
        if self.refusal or reason in _REFUSED or _REFUSAL_IN_WORDS.fullmatch(said):
            return Fault.REFUSAL
        return Fault.EMPTY if not said or said.startswith("<think>") else None

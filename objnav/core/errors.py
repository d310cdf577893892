"""The errors that objnav raises on purpose. Each message names the cause and the remedy."""

from __future__ import annotations

import difflib
import numbers
from typing import Any, Iterable, NamedTuple


class ObjnavError(Exception):
    """The base class of every error that objnav raises on purpose.

    Its message names the cause and the remedy. Commands show the message without a traceback.

    Attributes:
        exit_status: The status that a command exits with: 2 for a mistake in the input, and otherwise 1.
    """

    exit_status = 1


class InputError(ObjnavError):
    """An argument, a setting or a request is wrong."""

    exit_status = 2


class DataError(InputError):
    """A file is missing, damaged or too large. The message names it."""


class UnsupportedSceneError(DataError):
    """A valid scene has a feature that this backend cannot load or render."""


class ConflictError(ObjnavError):
    """The request is well formed, but the server's state does not allow it now."""


class EpisodeOverError(ConflictError):
    """The agent tried to take a step in an episode that has ended."""


class SimulatorError(ObjnavError):
    """The simulator cannot start or render on this machine."""


class ServerError(ObjnavError):
    """A server cannot be reached, or failed through no fault of the request."""


def needs_habitat(scene: object, feature: str) -> UnsupportedSceneError:
    """Build the error for a feature that only habitat handles.

    `sim.scenes.habitat_limits` covers the others.
    """
    remedy = "Use the habitat backend (--backend habitat)."
    return UnsupportedSceneError(f"The scene {scene} has {feature}, which only habitat handles. {remedy}")


def needs_full_install(work: str) -> InputError:
    """Build the error for work that objnav-client cannot do."""
    return InputError(
        f"{work} needs packages that objnav-client leaves out. Install the full package in objnav's "
        "repository: pip install ."
    )


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Build the error for a name that is not among `choices`, suggesting the nearest one."""
    valid = list(choices)
    shown = str(name)[:80]
    nearest = difflib.get_close_matches(shown, valid, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {shown!r}.{hint} Choose from: {', '.join(valid)}.")


def no_such(place: object, kind: str, name: object, known: Iterable[str]) -> InputError:
    """Build an error like `unknown_name`, for cases with too many names to list."""
    shown, by_lower = str(name)[:80], {each.lower(): each for each in known}
    nearest = difflib.get_close_matches(shown.lower(), by_lower, n=3, cutoff=0) if by_lower else []
    hint = f" The nearest: {', '.join(by_lower[each] for each in nearest)}." if nearest else ""
    return InputError(f"{place} has no {kind} {shown!r}.{hint} `objnav episodes` lists what a split has.")


class Range(NamedTuple):
    """The values that a numeric setting allows."""

    low: float
    high: float
    whole: bool = False

    def validate(self, name: str, value: Any) -> Any:
        """Return `value` as an int or a float. Raises `InputError` if it is not a number in the range."""
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)  # numpy's are too
        is_inside = is_number and self.low <= value <= self.high
        if not is_inside or (self.whole and value % 1):
            shown = "nothing" if value is None else f"{value!r:.60}"
            noun = "a whole number" if self.whole else "a number"
            raise InputError(f"{name} must be {noun} from {self.low} to {self.high}, not {shown}.")
        return int(value) if self.whole else float(value)

    def validate_optional(self, name: str, value: Any) -> Any:
        """Like `validate`, but None is allowed."""
        return None if value is None else self.validate(name, value)

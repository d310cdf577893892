"""The counts, text and images that an agent stores with an episode."""

from __future__ import annotations

import base64
import contextlib
import io
import logging
import sys
from collections import Counter
from typing import Any, Callable, Iterator

import numpy as np
from PIL import Image

from objnav.runs.record import EpisodeNotes, Note

log = logging.getLogger(__name__)

MAX_IMAGE_BYTES = 8 << 20  # of an episode's, as they are stored
MAX_TEXT_BYTES = 1 << 20  # likewise, with counts and what was printed
MAX_CHARACTERS = 32_000  # of one text
MAX_NAMES = 100
MAX_NAME_CHARACTERS = 100
MAX_SIDE = 1024  # pixels
_NOTE_BYTES = 50  # what a note takes besides its name and value


class Notes:
    """Stores counts, text and images with an episode, for the viewer to show. Get it as `episode.notes`.

    Each note is stored with its step. An invalid note is dropped with a warning, and never fails the episode.
    """

    def __init__(self, notebook: Notebook | None = None) -> None:
        self._book = notebook or Notebook()

    def count(self, name: str, n: float = 1) -> None:
        """Add to a counter. Its total appears under `counters` in the record and in the run's summary.

        Args:
            name: The counter's name.
            n: The amount to add.
        """
        with self._book.forgiving("count", name):
            amount = float(n)
            if not abs(amount) < 1e100:
                raise ValueError("it must be a finite number")
            amount = int(amount) if amount.is_integer() else amount
            self._book.add("count", name, amount)
            self._book.counters[name] = self._book.counters.get(name, 0) + amount

    def text(self, *values: object) -> None:
        """Store a line of text.

        Args:
            *values: Values to join with spaces, as `print` does.
        """
        with self._book.forgiving("text", ""):
            self._book.add("text", "", _cut(" ".join(map(str, values))))

    def image(self, name: str, array: Any) -> None:
        """Store an image, such as a map or a detector's mask.

        Args:
            name: The image's name. The viewer shows the latest image of each name.
            array: An array or tensor of shape (rows, columns) or (rows, columns, channels), with 1, 3 or 4
                channels. Bytes and values from 0 to 1 are shown as they are. Other values are scaled to fit.
        """
        with self._book.forgiving("image", name):
            self._book.add("image", name, _data_url(_as_bytes(array)))


class Notebook:
    """Stores what `Notes` receives.

    If the notes exceed a limit, every second note of the largest series is deleted, so that the series still
    covers the whole episode.
    """

    def __init__(self) -> None:
        self.step = 0
        self.counters: dict[str, float] = {}
        self.made = 0
        self._series: dict[tuple[str, str], list[tuple[int, Note]]] = {}
        self._bytes: Counter[tuple[str, str]] = Counter()
        self._dropped = 0
        self._complaints: set[str] = set()

    def add(self, kind: Any, name: str, value: str | float) -> None:
        """Add a note at the current step."""
        if not isinstance(name, str) or len(name) > MAX_NAME_CHARACTERS:
            raise ValueError(f"its name must be text of at most {MAX_NAME_CHARACTERS} characters")
        key = (kind, name)
        if name and key not in self._series and len(self._series) >= MAX_NAMES:
            raise ValueError(
                f"an episode can have at most {MAX_NAMES} names, so do not put the step number in a name"
            )
        note = Note(step=self.step, kind=kind, name=name, value=value)
        self._series.setdefault(key, []).append((self.made, note))
        self.made += 1
        self._bytes[key] += _size(note)
        self._fit(is_image=kind == "image")

    def since(self, first: int) -> list[Note]:
        """Return the notes that are kept, in order, skipping those among the `first` that were made."""
        numbered = (pair for series in list(self._series.values()) for pair in series if pair[0] >= first)
        return [note for _, note in sorted(numbered, key=lambda pair: pair[0])]

    def kept(self, hide: Callable[[Any], Any]) -> EpisodeNotes:
        """Return the notes in their stored form. `hide` removes secrets from a text."""
        notes: list[Note] = []
        for note in self.since(0):
            if note["kind"] == "printed" and notes and _is_same_output(notes[-1], note):
                notes[-1]["value"] = f"{notes[-1]['value']}{note['value']}"
            else:
                notes.append(note.copy())
        for note in notes:
            note["name"] = hide(note["name"])
            note["value"] = note["value"] if note["kind"] == "image" else hide(note["value"])
        return EpisodeNotes(notes=notes, dropped=self._dropped)

    @contextlib.contextmanager
    def forgiving(self, kind: str, name: object) -> Iterator[None]:
        """Turn an error inside the block into a warning, so that a bad note cannot fail the episode."""
        try:
            yield
        except Exception as error:
            self._dropped += 1
            if kind not in self._complaints:
                self._complaints.add(kind)
                log.warning("notes.%s(%.40r, ...) was not kept: %s.", kind, name, error)

    @contextlib.contextmanager
    def hearing_prints(self) -> Iterator[None]:
        """Capture printed text.

        The streams are patched, not replaced, because a logger may already hold them.
        """
        with contextlib.ExitStack() as stack:
            for stream in {sys.stdout, sys.stderr}:
                with contextlib.suppress(AttributeError):  # one that cannot be patched is not heard
                    stack.enter_context(self._hearing(stream))
            yield

    @contextlib.contextmanager
    def _hearing(self, stream: Any) -> Iterator[None]:
        write, unended = stream.write, ""

        def write_and_note(text: str) -> Any:
            nonlocal unended
            written = write(text)
            unended += text
            if "\n" in text or len(unended) > MAX_CHARACTERS:  # whole lines, so that no secret is split
                self.add("printed", "", _cut(unended))
                unended = ""
            return written

        stream.write = write_and_note
        try:
            yield
        finally:
            stream.write = write
            if unended:
                self.add("printed", "", unended)

    def _fit(self, *, is_image: bool) -> None:
        rivals = [key for key in list(self._series) if (key[0] == "image") == is_image]
        while sum(self._bytes[key] for key in rivals) > (MAX_IMAGE_BYTES if is_image else MAX_TEXT_BYTES):
            key = max(rivals, key=self._bytes.__getitem__)
            series = self._series[key]
            left = self._series[key] = series[:-1:2] + series[-1:] if len(series) > 2 else series[1:]
            self._bytes[key] = sum(_size(note) for _, note in left)
            self._dropped += len(series) - len(left)


def _is_same_output(first: Note, second: Note) -> bool:
    return (first["kind"], first["step"]) == (second["kind"], second["step"])


def _size(note: Note) -> int:
    return _NOTE_BYTES + len(ascii(note["name"])) + len(ascii(note["value"]))


def _cut(text: str) -> str:
    """Shorten a text between two words, because half of a secret would not be recognised and hidden."""
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS].rpartition(' ')[0]} [cut]\n"


def _as_bytes(array: Any) -> np.ndarray:
    pixels = np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.shape[2:] not in ((), (3,), (4,)) or pixels.ndim < 2 or not pixels.size:
        raise ValueError(
            "its shape must be (rows, columns), or (rows, columns, channels) with 1, 3 or 4 channels, not "
            f"{pixels.shape}"
        )
    if pixels.dtype == np.uint8:
        return pixels
    values = pixels.astype(np.float32)
    known = np.isfinite(values)
    low, high = values[known].min(initial=0), values[known].max(initial=1)
    shades: np.ndarray = (np.where(known, values, low) - low) * (255 / (high - low))
    return shades.round().astype(np.uint8)


def _data_url(pixels: np.ndarray) -> str:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    is_drawing = image.mode == "RGBA" or image.getcolors(64) is not None
    form = "png" if is_drawing else "jpeg"
    image.save(file, form, quality=85, subsampling=0, compress_level=3)
    return f"data:image/{form};base64,{base64.b64encode(file.getbuffer()).decode()}"

"""Verifies runs, and writes their pack."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, Sequence

from objnav.analysis.packing.privacy import Privacy
from objnav.analysis.packing.public import public_header, public_record
from objnav.analysis.verification.verdict import Verdict
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError, InputError, ObjnavError
from objnav.core.storage import write_output
from objnav.core.text import MAX_ADDRESS_LENGTH, is_web_address, one_line
from objnav.runs import Redactor, Run, Tally, format_list
from objnav.runs.identity.seeds import first_misfit
from objnav.runs.packs.archive import (
    MAX_SEEDS,
    PACK_VERSION,
    Manifest,
    Pack,
    parse_pack,
    read_pack,
    zip_bytes,
)
from objnav.runs.reader import EPISODES_FILE, HEADER_FILE, SUMMARY_FILE
from objnav.runs.writer import encode_document, encode_record

MAX_NAME_LENGTH = 100


class About(NamedTuple):
    """What an author says about the method."""

    name: str | None = None
    paper: str | None = None
    code: str | None = None


class Packed(NamedTuple):
    pack: Pack
    name: str
    verdicts: list[Verdict]  # one for each seed


def write_pack(runs: Sequence[Run], out: Path, about: About, **where: Any) -> Packed:
    """Pack the seeds of one experiment, if they all verify. `where` holds keyword arguments for `verify`."""
    runs = sorted(runs, key=lambda run: run.header["seed"])
    _check_destination(out)
    _require_no_secret(about)
    _require_seeds(runs)
    name, manifest = _name(runs[0], about.name), _manifest(runs, about)
    verdicts, members = [], {}
    for folder, run in zip(manifest.folders, runs):
        verdicts.append(_verified(run, where))
        files = _public_files(run, name, verdicts[-1])
        members.update({folder + file: content for file, content in files.items()})
    pack = parse_pack(out, zip_bytes(manifest, members))  # which refuses what a reader would refuse
    write_output(out, pack.content)
    return Packed(pack, name, verdicts)


def _check_destination(out: Path) -> None:
    if out.suffix.lower() != ".zip":
        raise InputError(f"A pack is a zip file, but --out is {out}. Give a name that ends in .zip.")
    if out.exists():
        try:
            read_pack(out)
        except DataError:
            raise InputError(f"{out} exists, and is not a pack. Choose another --out.") from None


def _require_no_secret(about: About) -> None:
    for option, text in about._asdict().items():
        if Redactor({}).hide(text) != text:
            raise InputError(f"--{option} seems to contain a password or a token. Remove that part.")


def _require_seeds(runs: Sequence[Run]) -> None:
    if len(runs) > MAX_SEEDS:
        raise InputError(
            f"A pack holds up to {MAX_SEEDS} seeds, but {len(runs)} runs were given. Give fewer."
        )
    if misfit := first_misfit([run.header for run in runs]):
        raise InputError(
            f"{runs[0].folder} and {runs[misfit.position].folder} are not seeds of one experiment:\n"
            f"{format_list(misfit.reasons)}\n"
            "Pack each experiment separately. Join shards with `objnav merge` first."
        )


def _name(run: Run, given: str | None) -> str:
    is_chosen_for_publishing = given is not None or run.pack is not None
    name = one_line(run.name if given is None else given)
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise InputError(
            f"The method's name must have 1 to {MAX_NAME_LENGTH} characters. Give one as --name."
        )
    if not is_chosen_for_publishing and not Privacy(run.header).allows_title(name):
        raise InputError(
            f"The run is named {name!r}, which may reveal a path, a user or a host. Give the method's public "
            "name as --name."
        )
    return name


def _manifest(runs: Sequence[Run], about: About) -> Manifest:
    for option, link in {"--paper": about.paper, "--code": about.code}.items():
        if link is not None and not is_web_address(link):
            raise InputError(
                f"{option} must be a web address that begins with https:// or http://, has no user or "
                f"password, and has up to {MAX_ADDRESS_LENGTH} characters."
            )
    earlier = runs[0].pack.manifest if runs[0].pack else About()
    seeds = [run.header["seed"] for run in runs]
    return Manifest(PACK_VERSION, seeds, about.paper or earlier.paper, about.code or earlier.code)


def _verified(run: Run, where: dict[str, Any]) -> Verdict:
    verdict = verify(run, **where)
    if not verdict.is_whole:
        raise ObjnavError(
            f"{run.folder} was not packed, because every episode must verify first.\n{verdict.to_text()}"
        )
    return verdict


def _public_files(run: Run, name: str, verdict: Verdict) -> dict[str, bytes]:
    privacy = Privacy(run.header)
    header = public_header(run.header, name, privacy)
    tally, lines = Tally(header), {}
    for record in run.episodes():
        public = public_record(record, privacy)
        tally.add(public)
        lines[record.key] = encode_record(public, for_pack=True)
    if len(lines) != verdict.stated.summary()["episodes"]:
        raise InputError(f"{run.folder} is still being played. Pack it when it has finished.")
    return {
        HEADER_FILE: encode_document(header),
        SUMMARY_FILE: encode_document(tally.summary()),
        EPISODES_FILE: b"".join(lines[key] for key in run.planned if key in lines),
    }

"""The objnav-stage command."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path
from typing import Sequence

import click

from objnav.benchmarks.episodes import CORPORA
from objnav.benchmarks.episodes.catalogue import FURNITURE_FILE
from objnav.benchmarks.episodes.sources import absolute
from objnav.benchmarks.tasks import definition_of
from objnav.core.errors import InputError, ObjnavError
from objnav.core.text import printable
from objnav.version import __version__
from staging.check import check
from staging.command import as_a_command
from staging.credentials import HOW_TO_SET_TOKEN, read_secret
from staging.manifest import Manifest
from staging.plan import EPISODES, plan
from staging.progress import in_units
from staging.sources import Sources
from staging.stage import MissingTokenError, Stager
from staging.targets import Target, named_target, present_targets

log = logging.getLogger(__name__)

_option = partial(click.option, show_envvar=True)


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.argument("corpora", metavar="CORPUS...", nargs=-1, envvar="OBJNAV_CORPORA")
@_option(
    "--data-root",
    type=click.Path(file_okay=False),
    default="data",
    envvar="OBJNAV_DATA",
    help="The folder that holds datasets/ and scene_datasets/. Default: ./data.",
)
@_option(
    "--split", envvar="OBJNAV_SPLIT", help="The split to stage for each corpus. Default: val, or val_unseen."
)
@_option(
    "--semantics/--no-semantics",
    default=True,
    envvar="OBJNAV_SEMANTICS",
    help="Stage the semantic meshes too (the default). Scoring does not need them.",
)
@_option(
    "--mp3d",
    metavar="ZIP|URL",
    help="The mp3d_habitat.zip that `download_mp.py --task habitat` leaves, or a URL of it.",
)
@_option(
    "--goat",
    type=click.Path(exists=True, dir_okay=False),
    envvar="OBJNAV_GOAT",
    help="The archive of GOAT-Bench's episodes, which you download in a browser.",
)
@_option(
    "--archives",
    type=click.Path(exists=True, file_okay=False),
    envvar="OBJNAV_ARCHIVES",
    help="A folder of archives that you have already downloaded.",
)
@_option(
    "--sources",
    "sources_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    envvar="OBJNAV_SOURCES",
    help="A JSON file that overrides URLs, hashes and counts.",
)
@_option(
    "--accept-sha256",
    metavar="HASH",
    multiple=True,
    envvar="OBJNAV_ACCEPT_SHA256",
    help="Accept an archive with this unexpected hash, as unofficial data. Can be repeated.",
)
@_option("--if-token", is_flag=True, help="If no token is set, skip the data that needs one and exit with 0.")
@_option("--dry-run", is_flag=True, help="Print what would be downloaded. Needs no token or network.")
@_option("--check", "only_check", is_flag=True, help="Verify the data root offline.")
@_option("--repair", is_flag=True, help="Rename damaged files to NAME.damaged, and download them again.")
@click.version_option(__version__)
def main(
    corpora: tuple[str, ...],
    data_root: str,
    split: str | None,
    semantics: bool,
    mp3d: str | None,
    goat: str | None,
    archives: str | None,
    sources_file: Path | None,
    accept_sha256: tuple[str, ...],
    if_token: bool,
    dry_run: bool,
    only_check: bool,
    repair: bool,
) -> None:
    """Download, unpack and check episodes and scenes.

    CORPUS is hm3d_v1, hm3d_v2, hm3d_ovon, mp3d_v1, imagenav_v2, imagenav_v3, goat_bench, r2r, rxr,
    hm3d_example, furnished, furnished_ovon, furnished_imagenav or furnished_goat. Without a CORPUS, --check
    and --repair cover everything in the data root.

    HM3D needs MATTERPORT_TOKEN_ID and MATTERPORT_TOKEN_SECRET, or their _FILE forms. The furnished houses are
    generated on this machine, and need no licence.
    """
    root = absolute(data_root)
    with as_a_command(root):
        if dry_run + only_check + repair > 1:
            raise InputError("--dry-run, --check and --repair do different jobs. Give one of them.")
        sources = Sources.given(sources_file, archives)
        if place := mp3d or read_secret("OBJNAV_MP3D"):
            sources.take_mp3d_from(place)
        if goat:
            sources.take_goat_from(absolute(goat))

        record = Manifest(root)
        if corpora:
            targets = _named_targets(corpora, split, semantics)
            _warn_of_test_splits(targets)
        elif not (only_check or repair):
            raise InputError("Name a corpus, as in: objnav-stage hm3d_v1 --split val_mini. See --help.")
        elif not (targets := present_targets(record)):
            raise ObjnavError(f"Nothing is staged in {root}. Run objnav-stage CORPUS, or give --data-root.")

        if not targets:
            lines = ["The sample houses ship with objnav, so there is nothing to stage."]
        elif only_check:
            lines = check(targets, sources, record)
        elif dry_run:
            lines = _dry_run(targets, sources, record)
        else:
            stager = Stager(root, sources, {sha256.lower() for sha256 in accept_sha256})
            lines = _stage(stager, targets, repair=repair, if_token=if_token)
        click.echo(printable("\n".join(lines)))


def _named_targets(names: Sequence[str], split: str | None, semantics: bool) -> list[Target]:
    licensed = [name for name in names if not (name in CORPORA and CORPORA[name].is_sample)]
    return list(dict.fromkeys(named_target(name, split, semantics) for name in licensed))


def _warn_of_test_splits(targets: Sequence[Target]) -> None:
    """Warn about test splits before the download, so that the user can still choose another split."""
    for target in targets:
        if target.is_test_split and target.corpus and definition_of(target.corpus.task).leaderboard_notice:
            log.warning("%s has no goals. %s", target, definition_of(target.corpus.task).leaderboard_notice)


def _dry_run(targets: Sequence[Target], sources: Sources, record: Manifest) -> list[str]:
    steps = plan(targets, sources, record)
    furniture = sources.archives[FURNITURE_FILE]
    lines = [
        f"{target} is to be built, with {furniture.name} ({in_units(furniture.size)}) from {furniture.origin}"
        for target in targets
        if target.is_unbuilt(record.root)
    ]
    if not steps:
        return lines or [f"Nothing to fetch: everything is already in {record.root}."]
    for _, archive, layout in steps:
        size = f"{'' if archive.size_is_exact else 'about '}{in_units(archive.size)}"
        if not archive.size:
            size = "size unknown"
        token = ", needs the token" if archive.needs_token and not archive.local_file else ""
        lines += [f"{archive.name} ({size}{token})", f"  from {archive.origin}"]
        lines.append(f"  to   {record.root / layout.folder}")
    total = sum(step.archive.size for step in steps if not step.archive.local_file)
    lines.append(f"{in_units(total)} to download.")
    if any(step.phase == EPISODES for step in steps) and (record.root / "scene_datasets").exists():
        lines.append("More may follow, if the episodes name scenes that are not in the data root.")
    return lines


def _stage(stager: Stager, targets: Sequence[Target], *, repair: bool, if_token: bool) -> list[str]:
    try:
        return [*stager.stage(targets, repair=repair), f"{stager.root} is ready."]
    except MissingTokenError:
        if not if_token:
            raise
    if len(targets) > 1:  # some of them may need no token
        return [line for one in targets for line in _stage(stager, [one], repair=repair, if_token=True)]
    served = "The data already there" if present_targets(Manifest(stager.root)) else "The sample houses"
    return [
        f"No Matterport token is set, so nothing licensed was staged for {targets[0]}. "
        f"{served} will be served. To stage it, {HOW_TO_SET_TOKEN}."
    ]

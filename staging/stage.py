"""Stages a data root from any state until it is checked and ready."""

from __future__ import annotations

import itertools
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Collection, Sequence

from objnav.benchmarks.episodes.catalogue import FURNITURE_FILE
from objnav.core.errors import DataError, InputError
from staging import check
from staging.archives import GOAT, GOAT_PAGE, MP3D_SCENES
from staging.credentials import HOW_TO_SET_TOKEN, Token, read_token
from staging.disk import locked, require_space, work_folder
from staging.download import Download
from staging.fetch import fetch
from staging.furniture import furniture_file
from staging.layouts import HM3D, Hm3dLayout
from staging.manifest import Manifest, StagedEntry, pending
from staging.plan import SCENES, Step, plan
from staging.sources import Sources
from staging.targets import Contents, Target
from staging.unpack import unpack

log = logging.getLogger(__name__)


class MissingTokenError(InputError):
    """An archive needs the Matterport token, and none is set."""


@dataclass(frozen=True)
class Stager:
    root: Path
    sources: Sources
    accepted_hashes: Collection[str]

    def stage(self, targets: Sequence[Target], *, repair: bool = False) -> list[str]:
        """Stage the targets, and return one line about each."""
        for target in targets:
            source = target.source(self.root)
            if target.is_retired and source and not source.index_file.is_file():
                raise InputError(f"{target} is not in {self.root}. {source.staging_hint}")
        record = Manifest(self.root)
        steps = plan(targets, self.sources, record)
        self._credentials_for(steps)  # a run that cannot start leaves no trace
        has_work = steps or repair or any(target.is_unbuilt(self.root) for target in targets)
        if not has_work and not os.access(self.root, os.W_OK):
            return [check.describe(target, self._verified(target, record), record) for target in targets]

        with locked(self.root):
            record = Manifest(self.root)  # another stager may have changed it
            if repair:
                _set_aside_changed(record)
            built: set[Path] = set()
            for target in targets:
                if target.is_unbuilt(self.root):
                    built.update(self._build(target))
            done: list[Step] = []
            # Episodes say which scenes are needed, so the plan is made again once they are there.
            while steps := [step for step in plan(targets, self.sources, record) if step not in done]:
                token = self._credentials_for(steps)
                self._require_space(steps)
                small = [step for step in steps if step.phase < SCENES]
                if not small:
                    for target in targets:
                        self._verified_episodes(target, record)
                for step in small or steps:
                    self._run(step, token, record)
                    done.append(step)
            return [self._finish(target, record, built) for target in targets]

    def _build(self, target: Target) -> list[Path]:
        """Returns the files that were not there before."""
        builder, archive = target.builder(self.root), self.sources.archives[FURNITURE_FILE]
        folder = work_folder(self.root)
        absent = [file for file in builder.files if not file.is_file()]
        if builder.needs_furniture:
            download = 0 if archive.local_file else archive.size
            require_space([(folder, download), (self.root, builder.bytes_to_come)])
            builder.build_houses(furniture_file(archive, folder, self.accepted_hashes))
        builder.build_split()
        return absent

    def _download(self, step: Step) -> Download | None:
        """Return the archive's download, or None if the archive is already on this machine."""
        download = Download(step.archive, work_folder(self.root))
        return None if step.archive.local_file or download.file.exists() else download

    def _credentials_for(self, steps: Sequence[Step]) -> Token | None:
        downloads = [step.archive for step in steps if self._download(step)]
        if any(archive.name == GOAT and archive.url is None for archive in downloads):
            raise InputError(
                f"GOAT-Bench's episodes are on a file-sharing site. Download them from {GOAT_PAGE} in a "
                "browser, and give the file with --goat or OBJNAV_GOAT."
            )
        licensed = [archive.name for archive in downloads if archive.needs_token]
        token = read_token() if licensed else None
        if licensed and not token:
            only_semantics = any("-annots-" in name for name in licensed) and all(
                "-semantic-" in name for name in licensed
            )
            hint = (
                " Scoring needs no semantic meshes: --no-semantics leaves them out." if only_semantics else ""
            )
            raise MissingTokenError(
                f"A token is needed for {', '.join(licensed)}: {HOW_TO_SET_TOKEN}, or give a folder of "
                f"archives with --archives.{hint}"
            )
        if any(archive.url is None for archive in downloads):
            raise InputError(
                "MP3D scenes are needed, and the Matterport token does not cover them. Run the "
                "Matterport3D authors' `download_mp.py --task habitat`, and give the "
                f"{MP3D_SCENES} that it leaves with --mp3d or OBJNAV_MP3D."
            )
        for step in steps:
            if step.archive.local_file and not step.archive.local_file.is_file():
                raise InputError(f"{step.archive.local_file} is not a file. Give the path of {MP3D_SCENES}.")
        return token

    def _require_space(self, steps: Sequence[Step]) -> None:
        # Each download is deleted before the next, and of the zips only a small part is unpacked.
        downloads = [download for step in steps if (download := self._download(step))]
        largest = max((one.archive.size - one.received for one in downloads), default=0)
        tars = [step for step in steps if isinstance(step.layout, Hm3dLayout) and self._download(step)]
        unpacked = [(self.root / step.layout.folder, step.archive.size) for step in tars]
        require_space([(work_folder(self.root), largest), *unpacked])

    def _run(self, step: Step, token: Token | None, record: Manifest) -> None:
        archive = step.archive
        file, sha256 = fetch(archive, work_folder(self.root), token, self.accepted_hashes)
        try:
            unpack(archive, file, sha256, step.layout, record)
        except DataError:
            if not archive.local_file and sha256 != archive.sha256:  # the next download may be sound
                file.unlink()
            raise
        if archive.local_file:
            return
        if archive.name == MP3D_SCENES:
            log.info("Keeping %s, since other splits need other scans. You may delete it.", file)
        else:
            file.unlink()

    def _verified_episodes(self, target: Target, record: Manifest) -> Contents:
        try:
            contents = target.read(self.root)
        except DataError as error:
            raise check.failure([check.unreadable(error)], self.root, target) from error
        if problems := check.episode_problems(target, contents, self.sources, record):
            raise check.failure(problems, self.root, target)
        return contents

    def _verified(self, target: Target, record: Manifest) -> Contents:
        contents = self._verified_episodes(target, record)
        if problems := check.file_problems(target, contents, record):
            raise check.failure(problems, self.root, target)
        return contents

    def _finish(self, target: Target, record: Manifest, built: Collection[Path]) -> str:
        contents = self._verified(target, record)
        if target.hm3d_folder and (self.root / HM3D).is_dir():
            # The link serves habitat's own tools. objnav does without, so a read-only folder is no fault.
            with suppress(OSError):
                (self.root / f"{HM3D}_v0.2").symlink_to("hm3d")
        source = target.source(self.root)
        if source and not source.index_file.exists():
            pending(source.index_file).rename(source.index_file)
            contents = target.read(self.root)

        unrecorded = [path for path in check.files_of(target, contents, record) if path not in record.files]
        existing = [path for path in unrecorded if self.root / path not in built]
        if existing:
            log.info("Adopting %d existing files of %s", len(existing), target)
        for path in unrecorded:
            record.adopt(path)
        for path, entry in record.lost().items():
            if entry.archive is None:  # no archive promises to bring it back to that place
                del record.files[path]
        earlier = record.staged.get(str(target))
        semantics = target.semantics or bool(earlier and earlier.semantics)
        record.staged[str(target)] = StagedEntry(*contents.counts, semantics)
        record.save()
        return check.describe(target, contents, record)


def _set_aside_changed(record: Manifest) -> None:
    for path in check.changed_files(record):
        file = record.root / path
        names = (file.with_name(f"{file.name}.damaged{number or ''}") for number in itertools.count())
        aside = file.rename(next(name for name in names if not name.exists()))
        log.warning("%s differs from the record, and is now %s.", path, aside.name)

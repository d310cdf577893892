"""Deciding which archives a data root still needs. Reads the disk, and changes nothing."""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import Iterator, NamedTuple, Sequence

from objnav.benchmarks.episodes.scenes import candidates, locate
from objnav.core.errors import DataError
from staging.archives import EPISODES_OF, MP3D_SCENES, Archive, hm3d_name
from staging.layouts import HM3D_CONFIG, EpisodeLayout, Hm3dLayout, Layout, Mp3dLayout
from staging.manifest import Manifest
from staging.sources import Sources
from staging.targets import Contents, Target, scene_files

CONFIGS, EPISODES, SCENES = range(3)  # the order of work: the small config archive tests the token


class Step(NamedTuple):
    phase: int
    archive: Archive
    layout: Layout


def plan(targets: Sequence[Target], sources: Sources, record: Manifest) -> list[Step]:
    """Plan the downloads.

    Until a split's episodes are staged, any scenes in the right folder are assumed correct.
    """
    planner = _Planner(sources, record)
    steps: list[Step] = []
    on_mp3d = {}
    for target in (target for target in targets if not target.is_generated):
        try:
            contents = target.read(record.root)
        except DataError:
            contents = None
        steps += planner.episodes(target, contents)
        if target.hm3d_folder:
            steps += planner.hm3d(target, Hm3dLayout(target.hm3d_folder), contents)
        else:
            on_mp3d[target] = contents
    steps += planner.mp3d(on_mp3d)
    return sorted(dict.fromkeys(steps), key=lambda step: step.phase)


class _Planner:
    def __init__(self, sources: Sources, record: Manifest) -> None:
        self.sources, self.record, self.root = sources, record, record.root
        self.lost = record.lost()

    def episodes(self, target: Target, contents: Contents | None) -> Iterator[Step]:
        source = target.source(self.root)
        if not source:
            return
        layout = EpisodeLayout(source.index_file.relative_to(self.root).as_posix())
        name = EPISODES_OF[source.dataset]
        index = self.record.files.get(layout.index)
        is_whole = (
            contents is not None
            and target.expected_counts(self.sources, self.record) in (None, contents.counts)
            and all(file.is_file() for file in contents.episode_files)
        )
        # What came out of this archive cannot be bettered by fetching it again.
        is_unpacked = index is not None and index.archive == name
        if any(path.startswith(f"{layout.folder}/") for path in self.lost) or not (is_whole or is_unpacked):
            yield Step(EPISODES, self.sources.archives[name], layout)

    def hm3d(self, target: Target, layout: Hm3dLayout, contents: Contents | None) -> Iterator[Step]:
        def archive(part: str) -> Archive:
            return self.sources.archives[hm3d_name(layout.split_folder, part)]

        def is_needed(part: str, is_present: bool) -> bool:
            name = archive(part).name
            if name not in self.record.archives:
                return not is_present
            return any(
                entry.archive == name or (entry.archive is None and not is_present)
                for entry in self.lost.values()
            )

        def has(pattern: str, *, semantic: bool) -> bool:
            if contents:
                return self._has_scenes(contents, semantic=semantic)
            folders = list(candidates(f"hm3d/{layout.split_folder}/scene", self.root))
            usable = {layout.split_folder, "val"}
            return any(_holds(path.parent, pattern) for path in folders if path.parent.name in usable)

        large = []
        if is_needed("habitat", has("*/*.basis.glb", semantic=False)):
            large.append(archive("habitat"))
        if target.semantics and is_needed("semantic-annots", has("*/*.semantic.glb", semantic=True)):
            large.append(archive("semantic-annots"))
        config = locate(f"hm3d/{HM3D_CONFIG}", self.root)
        tests_token = any(one.needs_token and not one.local_file for one in large)
        is_at_hand = large and archive("semantic-configs").local_file
        if tests_token or is_at_hand or not config or is_needed("semantic-configs", is_present=True):
            yield Step(CONFIGS, archive("semantic-configs"), layout)
        yield from (Step(SCENES, one, layout) for one in large)

    def mp3d(self, targets: dict[Target, Contents | None]) -> Iterator[Step]:
        scans: set[str] = set()
        with_semantics: set[str] = set()
        is_needed = False
        for target, contents in targets.items():
            if contents is None:
                is_needed |= not _holds(self.root / Mp3dLayout.folder, "*/*.glb")
                continue
            names = {PurePosixPath(scene_id).stem for scene_id in contents.scene_ids}
            scans |= names
            is_needed |= not self._has_scenes(contents, semantic=False)
            if target.semantics:
                with_semantics |= names
                is_needed |= not self._has_scenes(contents, semantic=True)
        layout = Mp3dLayout(frozenset(scans), frozenset(with_semantics))
        if is_needed or any(layout.place(tuple(path.split("/"))) == path for path in self.lost):
            yield Step(SCENES, self.sources.archives[MP3D_SCENES], layout)

    def _has_scenes(self, contents: Contents, *, semantic: bool) -> bool:
        return all(all(scene_files(scene, self.root, semantic=semantic)) for scene in contents.scene_ids)


def _holds(folder: Path, pattern: str) -> bool:
    return any(folder.glob(pattern))

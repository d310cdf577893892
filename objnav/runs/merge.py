"""Joining the shards of a run, or the parts of a recorded one."""

from __future__ import annotations

import copy
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Dict, Iterator, List, Sequence, Tuple

from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.errors import InputError, ObjnavError
from objnav.runs.attachments import DIAGNOSES, NOTES, TRANSCRIPTS, attachment_name
from objnav.runs.attempts import Attempt, History
from objnav.runs.differences import differences, format_list
from objnav.runs.header import command_line, experiment, merge_data, new_launch
from objnav.runs.identity.digests import agent_differences, as_now_recorded, carry_digests
from objnav.runs.opening import lock_folder
from objnav.runs.reader import HEADER_FILE, SUMMARY_FILE, Run, load_run
from objnav.runs.record import EpisodeRecord
from objnav.runs.recorded import RECORDED, choose_play
from objnav.runs.redaction import Redactor
from objnav.runs.schema import RunHeader, keep_declared
from objnav.runs.writer import explain_write_errors, write_episodes, write_json

_AGAINST = "{} is {}, against {}"
_Places = Dict[EpisodeKey, List[Tuple[Run, int]]]  # each record's shard and offset


def merge(folders: Sequence[Path], out: Path) -> Run:
    """Merge shards into one run in `out`. Nothing is written unless they hold each episode exactly once.

    Recorded parts chose their own episodes, so they may overlap or leave episodes out.
    """
    shards = [load_run(folder) for folder in folders]
    merged = Run(out, _merge_headers(shards))
    places, is_recorded = _places(shards), merged.header["agent"]["kind"] == RECORDED
    if not is_recorded:
        _require_each_once(places, merged.planned)
    history = _merge_histories(shards)

    def records() -> Iterator[EpisodeRecord]:
        for key in filter(places.__contains__, merged.planned):
            plays = [play for shard, offset in places[key] for play in shard.episodes_at([offset])]
            shard = places[key][0][0]
            record = history.apply_to(choose_play(plays)) if is_recorded else plays[0]
            record.metrics = keep_declared(record.metrics, merged.header)
            if record.transcript:
                record.transcript = _copy(attachment_name(TRANSCRIPTS, key), shard.folder, out)
            for kind in (NOTES, DIAGNOSES):
                _copy(attachment_name(kind, key), shard.folder, out)
            yield record

    if (out / HEADER_FILE).exists():
        raise InputError(f"{out} holds a run already. Choose another --out.")
    with lock_folder(out), explain_write_errors(out):
        history.write(out)
        write_episodes(out, records())
        write_json(out / SUMMARY_FILE, merged.summary)
        write_json(out / HEADER_FILE, merged.header)
    return merged


def _merge_headers(shards: Sequence[Run]) -> RunHeader:
    first = shards[0]
    header = copy.deepcopy(first.header)
    header["agent"] = as_now_recorded(header["agent"])
    for shard in shards[1:]:
        scenes = shard.header["scenes"]
        header["scenes"] = {**scenes, **header["scenes"]}
        ours = {**experiment(header), "scenes": {name: header["scenes"][name] for name in scenes}}
        found = differences(ours, {**experiment(shard.header), "scenes": scenes}, _AGAINST)
        if found := found + agent_differences(header["agent"], shard.header["agent"], _AGAINST):
            raise InputError(
                f"{first.folder} and {shard.folder} are not parts of one run:\n{format_list(found)}\n"
                "Shards must be made by the same command, apart from --shard and --out."
            )
        header["metrics"] = [name for name in header["metrics"] if name in shard.header["metrics"]]
        header["data"] = merge_data(header["data"], shard.header["data"])
        known = header["agent"]["digests"]
        known.update(carry_digests(known, as_now_recorded(shard.header["agent"])["digests"]))
        header["launches"] += shard.header["launches"]
    header["launches"].sort(key=lambda launch: launch["started"])
    header["launches"].append(new_launch(Redactor({}).command(command_line()), None, None))
    header["selection"]["shard"] = None
    return header


def _merge_histories(shards: Sequence[Run]) -> History:
    attempts: list[Attempt] = []
    for shard in shards:
        history = History.read(shard)
        for record in shard.episodes():
            history.adopt(record)
        attempts += history
    return History(attempts)


def _places(shards: Sequence[Run]) -> _Places:
    found = defaultdict(list)
    for shard in shards:
        for offset, record in shard.located_episodes():
            found[record.key].append((shard, offset))
    return dict(found)


def _require_each_once(found: _Places, keys: Sequence[EpisodeKey]) -> None:
    wanted = set(keys)
    faults = [f"{key} is missing" for key in keys if key not in found]
    for key, places in found.items():
        where = " and ".join(str(shard.folder) for shard, _ in places)
        if key not in wanted:
            faults.append(f"{key} is in {where}, but is not an episode of this run")
        elif len(places) > 1:
            faults.append(f"{key} is there {len(places)} times: in {where}")
    if faults:
        raise ObjnavError(
            f"The shards do not hold each of the {len(keys)} episodes exactly once:\n{format_list(faults)}\n"
            "Name every shard once, and finish any that is partial by running its command again."
        )


def _copy(name: str, shard: Path, out: Path) -> str | None:
    if not (shard / name).is_file():
        return None
    (out / name).parent.mkdir(exist_ok=True)
    shutil.copyfile(shard / name, out / name)
    return name

"""Keeps each episode's diagnosis in the run folder. A diagnosis that is outdated or damaged is not read."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import msgspec

from objnav.analysis.diagnosis.findings import Diagnosis
from objnav.core.errors import DataError
from objnav.runs import Run
from objnav.runs.attachments import DIAGNOSES, attachment_name, diagnoses_root
from objnav.runs.reader import read_document
from objnav.runs.record import EpisodeRecord
from objnav.runs.writer import write_json

RULES = 1  # raise this when the same episode could get another diagnosis


@dataclass(frozen=True)
class StoredDiagnosis:
    rules: int
    record_sha256: str  # of the parts of the record that the diagnosis depends on
    semantics_sha256: str | None  # of the scene's semantic files, if it had them
    diagnosis: Diagnosis


def read_diagnosis(run: Run, record: EpisodeRecord) -> StoredDiagnosis | None:
    try:
        stored = read_document(_file(run, record), StoredDiagnosis)
    except DataError:  # `objnav diagnose` makes it again
        return None
    is_current = (stored.rules, stored.record_sha256) == (RULES, _digest(run, record))
    fits = all(0 <= each.goal_index < len(record.legs) for each in stored.diagnosis.of_each_goal)
    return stored if is_current and fits else None


def write_diagnosis(run: Run, record: EpisodeRecord, semantics: str | None, diagnosis: Diagnosis) -> None:
    stored = StoredDiagnosis(RULES, _digest(run, record), semantics, diagnosis)
    write_json(_file(run, record), msgspec.to_builtins(stored))


def _file(run: Run, record: EpisodeRecord) -> Path:
    return diagnoses_root(run) / attachment_name(DIAGNOSES, record.key)


def _digest(run: Run, record: EpisodeRecord) -> str:
    moves = [record.actions, record.turns, record.lengths, record.destinations]
    result = [record.status, record.metrics, record.flags, record.deviations]
    parts = [run.header["task_fingerprint"], record.key, record.scene_sha256, moves, result]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

"""Finds the causes of an entry's failures. They are diagnosed here, and never taken from the pack."""

from __future__ import annotations

import logging
from collections import Counter
from typing import Sequence

from objnav.analysis.diagnosis.examiner import Examiner
from objnav.analysis.diagnosis.findings import Diagnosis
from objnav.analysis.leaderboard.entry import Causes
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.reports.scoring import Scores
from objnav.core.errors import InputError
from objnav.runs import select

log = logging.getLogger(__name__)

# A diagnosis renders every step, so it takes about 25 times as long as a replay.
MOST_DIAGNOSED = 100


def causes_of(seeds: Sequence[Scores], data_root: str | None) -> Causes | None:
    """Diagnose a fixed sample of the failures. Returns None if the scenes cannot be rendered here."""
    failures = 0
    diagnoses: list[Diagnosis] = []
    for scores in seeds:
        failed = [result.record.key for result in scores.results if result.outcome.kind == "failure"]
        failures += len(failed)
        chosen = select(failed, seed=0, subset=MOST_DIAGNOSED // len(seeds), limit=None)
        try:
            examiner = Examiner(RunData(scores.run, data_root))
            diagnoses += map(examiner.diagnose, scores.run.episodes_at(scores.offsets[key] for key in chosen))
        except InputError as error:
            log.warning("The failures of %s cannot be diagnosed. %s", scores.run.folder, error)
            return None
    of_goals = [each for diagnosis in diagnoses for each in diagnosis.of_each_goal]
    counts = Counter(each.cause.value for each in of_goals)
    return Causes(failures, len(diagnoses), dict(counts.most_common()), any(d.approximate for d in of_goals))

"""From records to outcomes, groups and means with their intervals."""

from objnav.reports.scoring.outcomes import Outcome, outcome_of
from objnav.reports.scoring.results import GROUPINGS, Result
from objnav.reports.scoring.scores import Group, Scores, scores_of
from objnav.reports.scoring.statistics import FEW_SCENES, ROUGH_MARK, Estimate, Sample

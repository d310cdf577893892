"""From records to outcomes, groups and means with their intervals."""

from objnav.analysis.reports.scoring.outcomes import Outcome, outcome_of
from objnav.analysis.reports.scoring.results import GROUPINGS, ScoredEpisode
from objnav.analysis.reports.scoring.scores import Group, Scores, scores_of
from objnav.analysis.reports.scoring.statistics import FEW_SCENES, ROUGH_MARK, Estimate, Sample

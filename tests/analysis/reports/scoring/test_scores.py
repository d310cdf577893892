import pytest

from objnav.analysis.reports.scoring.results import GROUPINGS
from objnav.analysis.reports.scoring.scores import Scores
from objnav.benchmarks.tasks.metrics import SPL, SUCCESS
from objnav.core.errors import DataError
from tests.analysis.reports.helpers import failed, give_up, lines, mixed, moved_start, play, save


def sizes(scores, grouping):
    return {group.name: group.episodes for group in scores.groups(GROUPINGS[grouping])}


def test_means_are_those_of_the_summary(mixed_run, troubled_run):
    for run in (mixed_run, troubled_run):
        means = {metric.name: estimate.mean for metric, estimate in Scores(run).overall.estimates.items()}
        assert means == pytest.approx(run.summary["metrics"], rel=1e-12)


def test_errors_stay_in_the_denominator(troubled_run):
    overall = Scores(troubled_run).overall
    assert (overall.episodes, overall.errors) == (14, 3)
    assert overall.estimates[SUCCESS].mean == pytest.approx(11 / 14)


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_groups_add_up_to_the_whole(mixed_run, grouping):
    groups = Scores(mixed_run).groups(GROUPINGS[grouping])
    assert len(groups) > 1
    assert sum(group.episodes for group in groups) == 30
    total = sum(group.episodes * group.estimates[SPL].mean for group in groups)
    assert total / 30 == pytest.approx(mixed_run.summary["metrics"]["spl"])


def test_groups_follow_the_records(mixed_run):
    scores, records = Scores(mixed_run), lines(mixed_run)
    assert sizes(scores, "scene") == {"flat": 10, "scan": 10, "storeys": 10}
    assert sizes(scores, "floor")["other floor"] == mixed_run.summary["flags"]["goal_on_other_floor"]
    assert sizes(scores, "distance")["5 to 10 m"] == sum(5 <= r["start_distance"] < 10 for r in records)
    assert sizes(scores, "category")["bed"] == sum(r["object_category"] == "bed" for r in records)


def test_an_unreachable_goal_counts_but_has_no_distance(tmp_path):
    dataset = moved_start(tmp_path / "data", "scan", lambda goal: (-0.94, 0.15, 2.0))
    scores = Scores(play(tmp_path / "run", give_up, dataset=dataset, only=[10, 11]))
    counted = {metric.name: estimate.episodes for metric, estimate in scores.overall.estimates.items()}
    assert counted == {"success": 2, "spl": 2, "soft_spl": 2, "distance_to_goal": 1}
    assert sizes(scores, "distance")["unreachable"] == 1


def test_stops_are_scored_again_at_each_published_radius(tmp_path, mixed_run):
    stopped = next(record for record in lines(mixed_run) if record["terminated"])
    records = [
        {
            **stopped,
            "episode_id": str(index),
            "metrics": {"distance_to_goal": gap, "success": int(gap < 0.1), "spl": 0},
        }
        for index, gap in enumerate((0.09, 0.11, 0.97, 1.0))
    ]
    records.append({**records[1], "episode_id": "4", "terminated": False, "truncated": True})
    records.append(failed(mixed_run, {**records[0], "episode_id": "5"}, "agent_error"))
    at_radii = Scores(save(tmp_path, mixed_run.header, records)).at_radii()
    successes = {radius: round(6 * estimates[SUCCESS].mean) for radius, estimates in at_radii.items()}
    assert successes == {0.1: 1, 0.2: 2, 0.25: 2, 0.3: 2, 1.0: 3}


def test_scoring_again_equals_playing_with_that_radius(tmp_path, mixed_run):
    actions = {(r["scene"], r["episode_id"]): r["actions"] for r in lines(mixed_run)}

    def same_actions(live):
        for action in actions[live.episode.key]:
            live.step(live.task.actions[action])

    looser = play(tmp_path, same_actions, overrides={"success_radius": 1.0}).summary["metrics"]
    at_radii = Scores(mixed_run).at_radii()
    assert looser["success"] > mixed_run.summary["metrics"]["success"]
    for metric in (SUCCESS, SPL):
        assert at_radii[1.0][metric].mean == pytest.approx(looser[metric.name], abs=1e-4)
        assert at_radii[0.1][metric].mean == pytest.approx(mixed_run.summary["metrics"][metric.name])


def test_a_runs_own_radius_is_always_listed(tmp_path):
    run = play(tmp_path, mixed, only=[0, 1], overrides={"success_radius": 0.5})
    assert list(Scores(run).at_radii()) == [0.1, 0.2, 0.25, 0.3, 0.5, 1.0]


def test_a_doubled_record_is_refused(tmp_path, oracle_run):
    records = lines(oracle_run)
    with pytest.raises(DataError, match="flat/3 twice"):
        Scores(save(tmp_path, oracle_run.header, [*records, records[3]]))

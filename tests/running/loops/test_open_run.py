import subprocess
import sys

import pytest

from objnav import Action, Client, NavigationEnv, ObjnavError, Waypoint, evaluate, open_run
from objnav.analysis.verification.verify import verify
from objnav.runs import load_run
from objnav.runs.merge import merge


def follow_oracle(episode):
    while not episode.done:
        episode.step(episode.observation.oracle_action())


def statuses(folder):
    run = load_run(folder)
    assert verify(run).faults == []
    return [record.status for record in run.episodes()]


def test_a_loop_gets_the_records_that_eval_gives(tmp_path, shared_server):
    with open_run(tmp_path / "loop", "sample", backend="embedded", name="mine", subset=3, seed=4) as run:
        for episode in run:
            assert (episode.object_category is None, episode.metrics) == (False, None)
            follow_oracle(episode)
            assert episode.metrics["success"] == 1
    expected = evaluate("oracle", servers=[shared_server()], subset=3, seed=4, out=tmp_path / "eval")
    assert run.summary == expected == load_run(run.folder).stored_summary()
    assert statuses(run.folder) == ["ok"] * 3


def test_an_exception_leaves_its_episode_for_the_next_time(tmp_path, shared_server):
    def play(fails_at, **changes):
        played = []
        with open_run(
            tmp_path, server=shared_server(), **{"limit": 3, "settings": {"k": 1}, **changes}
        ) as run:
            for episode in run:
                episode.step(Waypoint((0.5, 0)))
                played.append(1 // (episode.episode_id != fails_at) and episode.episode_id)
                episode.step(Action.STOP)
        return played

    with pytest.raises(ZeroDivisionError):
        play("1")
    assert statuses(tmp_path) == ["ok"]
    with pytest.raises(ObjnavError, match=r"settings\.k was 1, now 2"):
        play(None, settings={"k": 2})
    assert (play(None), play(None), statuses(tmp_path)) == (["1", "2"], [], ["ok"] * 3)
    assert load_run(tmp_path).summary["aids"] == {"navmesh_follower": 3}


def test_an_episode_that_is_left_scores_0(tmp_path, shared_server):
    with open_run(tmp_path, server=shared_server(), limit=4) as run:
        won, skipped, left = (iter(run),) * 3
        follow_oracle(next(won))
        stale = next(skipped)
        next(left).step(Action.LEFT)
        with pytest.raises(ObjnavError, match="This episode is over"):
            stale.step(Action.STOP)
    assert (statuses(tmp_path), run.summary["metrics"]["success"]) == (["ok", "skipped", "ok"], 1 / 3)
    with open_run(tmp_path, server=shared_server(), limit=4, retry_errors=True) as run:
        assert [key.episode_id for key in run.remaining] == ["1", "3"]  # giving up is no error


def test_shards_merge_and_secrets_stay_out(tmp_path, shared_server):
    for index in (1, 2):
        chosen = {"limit": 2, "shard": (index, 2), "settings": {"api_key": "s3cret-value"}}
        with open_run(tmp_path / str(index), server=shared_server(), **chosen) as run:
            run.begin().step(Action.STOP)
    merge([tmp_path / "1", tmp_path / "2"], tmp_path / "all")
    assert statuses(tmp_path / "all") == ["ok"] * 2
    assert "s3cret" not in (tmp_path / "all/run.json").read_text()


def test_a_script_that_was_edited_between_two_starts_is_labelled(tmp_path, shared_server):
    for action in ("0", "objnav.Action.STOP"):
        opened = f"objnav.open_run('run', server={shared_server()!r})"
        (tmp_path / "mine.py").write_text(
            f"import objnav\nwith {opened} as run:\n  run.begin().step({action})"
        )
        subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, check=True)
    run = load_run(tmp_path / "run")
    assert (run.header["agent"]["name"], run.tally.marks()) == ("mine", ["partial", "several scripts"])


def test_an_environment_records_resumes_and_withholds_the_world_pose(tmp_path, shared_server):
    with Client(shared_server(), depth_units="normalized") as client:
        with NavigationEnv(client, out=tmp_path, limit=3) as env:
            observation, _ = env.reset(options={"episode": 1})
            *_, info = env.step(Action.STOP)
            assert observation in env.observation_space
            assert ("metrics" in info, "position" in info, observation["depth"].max() <= 1) == (
                True,
                False,
                True,
            )
        with pytest.raises(KeyboardInterrupt), NavigationEnv(client, out=tmp_path, limit=3) as env:
            env.reset(), env.step(Action.LEFT)
            raise KeyboardInterrupt
        client.select(0)  # it is no longer leased
    with NavigationEnv(shared_server(), out=tmp_path, limit=3) as env:
        played = []
        while env.run.remaining:
            played.append(env.reset(seed=5)[1]["episode_id"])
            env.step(Action.STOP)
        env.reset(), env.step(Action.LEFT), env.step(Action.STOP)  # once too often, as wrappers do
    assert (played, statuses(tmp_path)) == (["0", "2"], ["ok"] * 3)
    assert [record.actions for record in load_run(tmp_path).episodes()] == [[Action.STOP]] * 3

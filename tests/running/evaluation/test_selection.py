from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.benchmarks.episodes import EpisodeKey
from objnav.running.evaluation import starting
from objnav.running.evaluation.schedule import Schedule
from objnav.runs.selection import episode_seed, planned_keys, select
from objnav.serving.plan import ServerOptions


def keys_of(**sizes):
    return [EpisodeKey(scene, str(number)) for scene, size in sizes.items() for number in range(size)]


def shards_of(keys, count):
    return [planned_keys({"episodes": keys, "shard": [index, count]}) for index in range(1, count + 1)]


def test_1839_episodes_over_8_shards_drop_none():
    shards = shards_of(keys_of(a=1839), 8)
    assert sorted(map(len, shards)) == [229] + [230] * 7


@given(st.integers(1, 200), st.integers(1, 40))
def test_shards_hold_each_episode_once(size, count):
    keys = keys_of(a=size)
    assert [key for shard in shards_of(keys, count) for key in shard] == keys


def test_a_seed_depends_on_the_run_the_scene_and_the_id():
    seeds = {episode_seed(run, key) for run in (0, 1) for key in keys_of(a=2, b=2)}
    assert len(seeds) == 8
    assert all(0 <= seed < 2**31 for seed in seeds)


@pytest.mark.parametrize("seed", range(5))
def test_a_subset_keeps_the_scenes_in_proportion(seed):
    keys = keys_of(a=100, b=60, c=40)
    chosen = select(keys, seed, 20, None)
    assert Counter(key.scene for key in chosen) == {"a": 10, "b": 6, "c": 4}
    assert chosen == sorted(chosen, key=keys.index)
    assert set(chosen) < set(select(keys, seed, 50, None))
    assert chosen != select(keys, seed + 1, 20, None)


def test_workers_keep_to_their_scenes_then_help_the_busiest():
    schedule = Schedule(keys_of(a=1, b=3, c=6))
    taken = [schedule.take(worker).scene for worker in "xyzxyzx"]
    assert taken == ["a", "b", "c", "c", "b", "c", "c"]


def test_a_retired_workers_episode_goes_to_another():
    schedule = Schedule(keys_of(a=1))
    key = schedule.take("x")
    assert schedule.take("y") is None
    schedule.retire("x")
    schedule.put_back(key)
    assert schedule.take("y") == key


@pytest.mark.parametrize(("chosen", "expected"), [(None, [0, 1, 0]), (1, [1, 1, 1]), ("cpu", ["cpu"] * 3)])
def test_servers_take_the_gpus_in_turn(monkeypatch, chosen, expected):
    monkeypatch.setattr(starting, "nvidia_gpus", lambda: 2)
    assert [options.gpu for options in starting.spread(ServerOptions(gpu=chosen), 3)] == expected

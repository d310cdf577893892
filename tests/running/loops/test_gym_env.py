import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from objnav import Action, NavigationEnv
from objnav.core.errors import InputError


@pytest.mark.filterwarnings("ignore:.*not having a spec")
@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_passes_gymnasiums_checks(shared_server, dataset, backend):
    with NavigationEnv(shared_server(dataset, backend), render_mode="rgb_array") as env:
        check_env(env)
        observation, _ = env.reset()
        assert np.array_equal(env.render(), observation["rgb"])


def test_goal_ids_are_the_episode_files(client):
    env = NavigationEnv(client)
    assert env.categories == ["chair", "bed", "plant", "toilet", "tv_monitor", "sofa"]
    assert env.observation_space["objectgoal"].n == 6
    observation, info = env.reset(options={"episode": 0})
    assert (info["object_category"], info["category_id"], observation["objectgoal"]) == ("tv_monitor", 4, 4)


def test_reset_selects_an_episode_and_then_goes_on_in_order(client):
    env = NavigationEnv(client)
    observation, info = env.reset(options={"episode": ("scan", "3")})
    assert (info["index"], env.categories[observation["objectgoal"]]) == (13, info["object_category"])
    assert env.reset(options={"episode": np.int64(29)})[1]["index"] == 29
    assert env.reset()[1]["index"] == 0
    _, reward, terminated, truncated, info = env.step(Action.STOP)
    assert (reward, terminated, truncated, info["metrics"]["success"]) == (0, True, False, 0)
    with pytest.raises(InputError, match="Did you mean 'episode'"):
        env.reset(options={"episodes": 1})

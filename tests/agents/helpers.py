from objnav import Action, Agent, Briefing
from objnav.agents.class_player import ClassPlayer
from objnav.agents.player import AgentLog


class Scripted(Agent):
    """Each step of the script is a decision, or a function from the observation to one."""

    def __init__(self, *script):
        self.script = iter(script)

    def act(self, observation):
        step = next(self.script, Action.STOP)
        return step(observation) if callable(step) else step


def play(client, agent, index=0):
    status, notes = client.select(index), AgentLog()
    known = (status[key] for key in ("scene", "episode_id", "object_category", "instruction"))
    category_id = client.episodes()[status["episode_index"]].get("category_id")
    ClassPlayer(agent).play(
        client, Briefing(*known, client.task(), status["episode_index"], category_id), notes
    )
    record = client.record()
    return {**record, "aids": {*record["aids"], *notes.aids}}

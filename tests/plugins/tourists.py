"""Agents for the task in tour.py."""

from objnav import Action, Agent, TurnAndWalk

NEXT_GOAL = 6


class Tourist(Agent):
    """Notes each goal. It gives up the second after a free move, and follows the oracle to the others."""

    def reset(self, episode):
        assert (episode.goal_count, episode.object_category, episode.instruction) == (3, None, None)
        self.index, self.has_moved = None, False

    def act(self, observation):
        goal, notes = observation.goal, observation.episode.notes
        if goal.index != self.index:
            self.index = goal.index
            notes.text(goal.index, goal.kind, goal.text, goal.image is not None and goal.image.shape)
            if goal.image is not None:
                notes.count("photo_contrast", float(goal.image.std()))
        if goal.index != 1:
            return observation.oracle_action()
        if self.has_moved:
            return NEXT_GOAL
        self.has_moved = True
        return TurnAndWalk(2.5, 0.37)


class Quitter(Agent):
    def act(self, observation):
        return Action.STOP if observation.goal.index else observation.oracle_action()


class Breaker(Agent):
    def act(self, observation):
        assert observation.goal.index == 0
        return observation.oracle_action()

"""Finds the plays in the journal of a bare simulator, by where the code places its agent."""

from __future__ import annotations

import math
from collections import defaultdict
from pathlib import Path, PurePath

from objnav.benchmarks.episodes import Episode, Split
from objnav.benchmarks.tasks import TOLERANCE
from objnav.core.geometry import Vec3, wrap_angle
from objnav.core.labels import Aid
from objnav.running.recording.journal.events import (
    Closed,
    Conditions,
    Event,
    JournalHeader,
    JournalMove,
    Jump,
    Look,
    Reset,
    SceneLoaded,
    Use,
    scene_name,
)
from objnav.running.recording.journal.plays import Play


class Starts:
    """The episodes of a split, by their scene and their start."""

    def __init__(self, split: Split) -> None:
        self.split = split
        self._by_scene: dict[str, list[Episode]] = defaultdict(list)
        for episode in split.episodes:
            self._by_scene[scene_name(episode.scene_id)].append(episode)

    def at(self, scene_file: str, position: Vec3) -> list[Episode]:
        episodes = self._by_scene.get(scene_name(scene_file), [])
        return [episode for episode in episodes if math.dist(episode.start_position, position) <= TOLERANCE]


class SimulatorPlays:
    """A play begins when an agent is placed at the start pose of exactly one episode.

    The first agent that is placed at any start is the body. Whatever the other agents do is only looking.
    """

    def __init__(self, journal: Path, opening: JournalHeader, starts: Starts) -> None:
        self._journal, self._opening, self._starts = journal, opening, starts
        self._scene_file = ""
        self._conditions: dict[int, Conditions] = {}  # by agent
        self._body: int | None = None  # an agent's number
        self._episode: Episode | None = None  # the current play's
        self._has_walked_away = False  # by the simulator's own actions, from the current play's start
        self._doubt: str | None = None  # why the last placement began no play
        self._has_told_doubt = False
        self.current: Play | None = None
        self.unidentified: list[str] = []  # a reason for each time that an agent moved outside any play

    def follow(self, event: Event) -> Play | None:
        """Take the next event, and return the play that it ends, if any."""
        play = self.current
        if play and play.conditions is None and isinstance(event, Jump) and self._takes_over(event):
            self._body = event.agent
        if isinstance(event, Conditions):
            self._conditions[event.agent] = event
        elif isinstance(event, SceneLoaded):
            self._scene_file = event.scene_file
            return self._end()
        elif isinstance(event, Closed):
            self._end()
            return play.ended_by(event) if play else None
        elif isinstance(event, (Jump, JournalMove, Look)) and self._body not in (None, event.agent):
            if play and isinstance(event, Look):
                play.events.append(Use(aid=Aid.PANORAMA.value))
        elif isinstance(event, Jump):
            return self._place(event)
        elif isinstance(event, JournalMove):
            self._add_move(event)
        elif play and isinstance(event, (Look, Use)):
            play.events.append(event)
        return None

    def _takes_over(self, jump: Jump) -> bool:
        """Where several agents are placed at one start, the simulator's first agent is the body."""
        return jump.agent == 0 and self._episode in self._starts.at(self._scene_file, jump.body.position)

    def _place(self, jump: Jump) -> Play | None:
        body = jump.body
        here = self._starts.at(self._scene_file, body.position)
        if here:
            self._body = jump.agent
        matches = [each for each in here if abs(wrap_angle(each.start.heading - body.heading)) <= TOLERANCE]
        if self.current and self._continues(self.current, jump, here, matches):
            if not jump.initial:
                self._add_move(jump)
            return None
        if not self.current and self._doubt and not here and not jump.initial:
            self._add_move(jump)
            return None
        ended = self._end()
        if len(matches) == 1:
            self._begin(matches[0], jump)
        elif here or not jump.initial:
            self._doubt = self._explain(body.position, here, matches)
        return ended

    def _continues(self, play: Play, jump: Jump, here: list[Episode], matches: list[Episode]) -> bool:
        """Whether a placement of the body is part of the current play."""
        if matches == [self._episode]:  # if it has only looked from elsewhere, it is now coming back
            return play.conditions is None if jump.initial else not self._has_walked_away
        if jump.initial or matches:
            return False
        return not here or self._episode in here

    def _begin(self, episode: Episode, jump: Jump) -> None:
        is_file = PurePath(self._scene_file).is_absolute()
        reset = Reset(
            pose=jump.pose,
            time=jump.time,
            automatic=False,
            scene_file=self._scene_file if is_file else str(self._starts.split.expected_scene(episode)),
            episode_id=episode.episode_id,
            start_position=episode.start_position,
            goal=episode.goal_in_habitat,
        )
        self.current, self._episode = Play(self._journal, self._opening, reset), episode

    def _add_move(self, move: Jump | JournalMove) -> None:
        play = self.current
        if play is None:
            if not self._has_told_doubt:
                self._has_told_doubt = True
                self.unidentified.append(self._doubt or self._explain(move.body.position, [], []))
            return
        if play.conditions is None and move.pose == play.reset.pose and isinstance(move, Jump):
            return  # placing it at its start again is no move
        play.events.append(move)
        play.conditions = self._conditions[move.agent]
        if isinstance(move, JournalMove):
            self._has_walked_away = (
                math.dist(move.body.position[::2], play.reset.start_position[::2]) > TOLERANCE
            )

    def _end(self) -> Play | None:
        ended, self.current, self._episode = self.current, None, None
        self._has_walked_away = self._has_told_doubt = False
        self._doubt = None
        return ended

    def _explain(self, position: Vec3, here: list[Episode], matches: list[Episode]) -> str:
        if matches:
            names = " and ".join(str(episode.key) for episode in matches[:2])
            return f"{names} have the same start pose, so objnav cannot tell which one was played"
        if here:
            return f"the agent began at the start of {here[0].key}, but it faced another way"
        place = ", ".join(f"{metres:.3f}" for metres in position)
        return (
            f"no episode of {self._starts.split.source} starts at ({place}) in "
            f"{scene_name(self._scene_file)}. Check --dataset and --split"
        )

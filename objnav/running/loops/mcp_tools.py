"""Exposes a run's episodes as MCP tools. A model reads the tools' docstrings.

The tools are coroutines that never await, so calls that arrive together are handled one at a time, in order.
"""

from __future__ import annotations

import contextlib
from concurrent.futures import Future
from typing import Collection, Iterator, List, Literal, Union

import numpy as np
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ImageContent

from objnav.benchmarks.tasks import Action
from objnav.core.errors import ObjnavError
from objnav.core.labels import Aid
from objnav.core.text import pluralize
from objnav.running.loops.open_run import OpenEpisode, OpenRun
from objnav.serving.wire.images import encode_png
from objnav.version import __version__

Content = List[Union[str, ImageContent]]

_INSTRUCTIONS = (
    "You drive a robot through a house, and are scored on reaching each goal by a short path. Call "
    "next_episode to get a goal. Then look and step until you are there, and call stop. Repeat until no "
    "episode is left."
)
_PANORAMA_VIEWS = 6


def tool_server(opening: Future[OpenRun], aids: Collection[Aid]) -> MCPServer:
    """Build the server.

    It answers a client while the simulator starts, and only tool calls wait for the run.
    """
    tools = _Tools(opening)
    server: MCPServer = MCPServer(
        "objnav", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    offered = {Aid.PANORAMA: tools.look_around, Aid.WORLD_POSE: tools.locate, Aid.ORACLE: tools.ask_oracle}
    for tool in (tools.next_episode, tools.look, tools.step, tools.stop, *(offered[aid] for aid in aids)):
        server.add_tool(tool, structured_output=False)
    return server


class _Tools:
    def __init__(self, opening: Future[OpenRun]) -> None:
        self._opening = opening

    @property
    def _run(self) -> OpenRun:
        with _as_tool_errors():
            return self._opening.result()

    async def next_episode(self) -> Content:
        """Start the next episode. Returns its goal, its rules and the first view."""
        if self._run.current:
            raise ToolError("An episode is in progress. Continue it, or end it with stop.")
        if not self._run.remaining:
            state = "complete" if self._run.summary["complete"] else "partial, because of faults in its data"
            return [f"No episode is left. The run is {state}."]
        with _as_tool_errors():
            episode = self._run.begin()
            return [*_goal_and_rules(episode), *_view(episode)]

    async def look(self, depth: bool = False) -> Content:
        """See the current view without using a step.

        With depth, also get a picture in which farther is brighter.
        """
        with self._playing() as episode:
            if not depth:
                return _view(episode)
            far = episode.briefing.task.max_depth
            grey = _image((episode.observation.depth * (255 / far)).astype(np.uint8))
            return [
                *_view(episode),
                f"In the depth picture, white is {far:g} m or more, and black is unknown.",
                grey,
            ]

    async def step(self, action: Literal["forward", "left", "right", "look_up", "look_down"]) -> Content:
        """Take one action, which uses one step. Returns the new view."""
        with self._playing() as episode:
            goal_before = episode.observation.goal.index
            episode.step(Action[action.upper()])
            if episode.done:
                return [f"The steps have run out. {self._ending(episode)}"]
            if episode.observation.goal.index != goal_before:
                return ["The steps for that goal have run out.", *_goal_and_rules(episode), *_view(episode)]
            return _view(episode)

    async def stop(self) -> Content:
        """Declare that you are at the goal. This ends the episode, unless it has another goal."""
        with self._playing() as episode:
            episode.step(episode.task.closing_action)
            return [self._ending(episode)] if episode.done else _goal_and_rules(episode)

    async def look_around(self) -> Content:
        """Look all around without using a step. This is recorded as an aid."""
        with self._playing() as episode:
            views = episode.observation.panorama(_PANORAMA_VIEWS)
            return [
                part for view in views for part in (f"{view.heading_deg:g} degrees left:", _image(view.rgb))
            ]

    async def locate(self) -> str:
        """Get your position and heading in the world. It is recorded as an aid."""
        with self._playing() as episode:
            pose = episode.observation.pose
            return "x {:.2f}, y (up) {:.2f}, z {:.2f}; {:.0f} degrees left of -z.".format(
                *pose.position, np.degrees(pose.heading)
            )

    async def ask_oracle(self) -> str:
        """Get the next action on the shortest way to the goal. It is recorded as an aid."""
        with self._playing() as episode:
            action, task = episode.observation.oracle_action(), episode.task
            return "stop" if action == task.closing_action else task.action_name(action).lower()

    @contextlib.contextmanager
    def _playing(self) -> Iterator[OpenEpisode]:
        if self._run.current is None:
            raise ToolError("No episode is in progress. Call next_episode.")
        with _as_tool_errors():
            yield self._run.current

    def _ending(self, episode: OpenEpisode) -> str:
        success = (episode.metrics or {}).get("success")
        verdict = "is over" if success is None else "succeeded" if success else "failed"
        return f"The episode {verdict}. {pluralize(len(self._run.remaining), 'episode')} left."


@contextlib.contextmanager
def _as_tool_errors() -> Iterator[None]:
    """Convert objnav's errors to tool errors, because the SDK hides the message of any other error."""
    try:
        yield
    except ObjnavError as error:
        raise ToolError(str(error)) from error


def _goal_and_rules(episode: OpenEpisode) -> Content:
    task, goal = episode.task, episode.observation.goal
    moves = ", ".join(action.name.lower() for action in task.actions if Action.STOP < action < len(Action))
    count = episode.briefing.goal_count
    place = f"Goal {goal.index + 1} of {count}. " if count > 1 else ""
    text = (
        f"{place}{goal.as_sentence()}\n"
        f"Call stop within {task.success_radius:g} m of {task.definition.goal_region}, "
        f"in at most {task.max_steps} steps. The actions are {moves}. "
        f"A step is {task.forward_step:g} m, and a turn {task.turn_angle} degrees."
    )
    return [text] if goal.image is None else [text, _image(goal.image)]


def _view(episode: OpenEpisode) -> Content:
    seen = episode.observation
    picture, (forward, right) = _image(seen.rgb), seen.gps
    bump = " You hit something." if seen.collided else ""
    return [
        f"Steps used: {seen.step_count}. From the start you are {forward:.2f} m forward and {right:.2f} m "
        f"right, turned {np.degrees(seen.compass):.0f} degrees left.{bump}",
        picture,
    ]


def _image(pixels: np.ndarray) -> ImageContent:
    return ImageContent(type="image", data=encode_png(pixels), mime_type="image/png")

"""The run folder: what it holds, and reading, writing, summarising and merging it."""

from objnav.runs.differences import differences, format_list
from objnav.runs.identity.digests import agent_differences
from objnav.runs.reader import EPISODES_FILE, HEADER_FILE, REPORT_FILE, Run, load_run
from objnav.runs.redaction import Redactor
from objnav.runs.schema import AgentIdentity, Host, RunHeader, SceneHashes, Summary
from objnav.runs.selection import episode_seed, planned_keys, select
from objnav.runs.summary import Tally, describe_aids

"""Keeps secrets out of a run folder, which is made to be published.

A secret is found in one of two ways. `known` collects the values that the agent's settings, variables and
environment hold under a secret's name, so that they can be hidden wherever they appear. `text` and `commands`
find the others by what stands beside them. `names` decides which names count.
"""

from objnav.runs.redaction.known import credentials_in_environment, settings_by_path
from objnav.runs.redaction.redactor import Redactor
from objnav.runs.redaction.text import HIDDEN

__all__ = ["HIDDEN", "Redactor", "credentials_in_environment", "settings_by_path"]

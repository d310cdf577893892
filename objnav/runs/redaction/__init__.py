"""Keeps secrets out of run folders, which are often shared.

Secrets are found in two ways. `known` collects the values that have a secret's name in the agent's settings,
variables and environment, so that they can be hidden wherever they appear. `text` and `commands` find other
secrets by their context. `names` decides which names indicate a secret.
"""

from objnav.runs.redaction.known import credentials_in_environment, settings_by_path
from objnav.runs.redaction.redactor import Redactor
from objnav.runs.redaction.text import HIDDEN

__all__ = ["HIDDEN", "Redactor", "credentials_in_environment", "settings_by_path"]

"""Talking to a server. Nothing here imports a simulator or the server."""

from objnav.client.client import Client
from objnav.client.local import LocalServer, local_client
from objnav.client.results import Snapshot, Step, View

"""The client of a server. Nothing here imports a simulator or the server."""

from objnav.serving.client.client import Client
from objnav.serving.client.local import LocalServer, local_client
from objnav.serving.client.results import Snapshot, Step, View

"""Prints each worker's GPU memory and RAM, for every corpus that is staged, as a Markdown table.

Runs in the objnav and vlnce images, on a GPU that nothing else is using.
"""

from __future__ import annotations

import contextlib
import re
import subprocess
from pathlib import Path

import click

from objnav import Client, LocalServer
from objnav.benchmarks.episodes import CORPORA, default_data_root
from objnav.benchmarks.tasks import standard_task
from objnav.core.gpus import nvidia_gpus

_SCENES_PER_WORKER = 3
_STEPS_PER_SCENE = 50


def gpu_megabytes() -> float:
    """In use on the whole first GPU. A container is not told which process holds what."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return float(subprocess.check_output(query)) if nvidia_gpus() else 0


def peak_ram_megabytes(server: LocalServer) -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    return int(kilobytes) / 1024


def measure(dataset: str, split: str, workers: int, backend: str) -> tuple[float, float]:
    """The peak GPU memory for each worker, and the peak RAM of the largest."""
    idle = busiest = gpu_megabytes()
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(LocalServer(dataset, split, backend=backend)) for _ in range(workers)]
        clients = [stack.enter_context(Client(server.url)) for server in servers]
        starts = list({episode["scene"]: episode["index"] for episode in clients[0].episodes()}.values())
        for visit in range(workers * _SCENES_PER_WORKER):
            client = clients[visit % workers]
            client.select(starts[visit % len(starts)])
            for _ in range(_STEPS_PER_SCENE):
                if client.step(client.oracle_action(), observe=True).done:
                    break
            busiest = max(busiest, gpu_megabytes())
        return (busiest - idle) / workers, max(map(peak_ram_megabytes, servers))


@click.command(help=__doc__)
@click.argument("service", type=click.Choice(["objnav", "vlnce"]))
@click.option("--workers", type=click.IntRange(1), default=4, show_default=True)
@click.option("--backend", type=click.Choice(["habitat", "embedded"]), default="habitat", show_default=True)
def main(service: str, workers: int, backend: str) -> None:
    click.echo(
        f"\n| Corpus, with {workers} workers | GPU MiB per worker | RAM MiB per worker |\n|---|---|---|"
    )
    for corpus in CORPORA.values():
        splits = corpus.staged_splits(default_data_root())
        if splits and standard_task(corpus.task).habitat.service == service:
            gpu, ram = measure(corpus.name, splits[0], workers, backend)
            click.echo(
                f"| {corpus.name} {splits[0]} | {f'{gpu:.0f}' if nvidia_gpus() else 'no GPU'} | {ram:.0f} |"
            )


if __name__ == "__main__":
    main()

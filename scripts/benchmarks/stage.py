"""Time objnav-stage on one large archive from a loopback server, against curl, sha256sum and tar.

Exits with 1 if its peak memory reaches 150 MB, or its median time is over 1.5 times theirs.
"""

from __future__ import annotations

import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import BinaryIO

import click

from objnav.core.storage import file_sha256
from staging.archives import hm3d_name
from staging.layouts import HM3D_CONFIG

MAX_MEMORY_MB, MAX_RATIO = 150, 1.5
SCENE_BYTES = 32 << 20  # about that of an HM3D mesh
LARGE, CONFIGS = hm3d_name("example", "habitat"), hm3d_name("example", "semantic-configs")
MEASURE_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "a"))
"""


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source: BinaryIO, outputfile: BinaryIO) -> None:  # type: ignore[override]
        self.connection.sendfile(source)  # so that the server is not what is measured

    def log_message(self, *_: object) -> None:
        pass


def write_tar(path: Path, files: dict[str, bytes]) -> None:
    with tarfile.open(path, "w") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))


def publish(folder: Path, url: str, size: int) -> Path:
    """Write the archives, and return a sources file for them."""
    mesh, stem = os.urandom(SCENE_BYTES), "00861-GLAQ4DNUx5U/GLAQ4DNUx5U.basis"
    others = {f"{number:05}-scene/scene.basis.glb": mesh for number in range(size // SCENE_BYTES)}
    write_tar(folder / LARGE, {f"{stem}.glb": mesh, f"{stem}.navmesh": b"", **others})
    write_tar(folder / CONFIGS, {HM3D_CONFIG: b"{}"})
    archives = {
        file.name: {"url": f"{url}/{file.name}", "bytes": file.stat().st_size, "sha256": file_sha256(file)}
        for file in (folder / LARGE, folder / CONFIGS)
    }
    sources = folder / "sources.json"
    sources.write_text(json.dumps({"format_version": 1, "archives": archives}))
    return sources


def timed(commands: list[list[str]], output: Path) -> float:
    output.mkdir()
    os.sync()
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=output, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    shutil.rmtree(output)
    return seconds


@click.command(help=__doc__)
@click.option("--gigabytes", default=2.0, show_default=True)
@click.option("--repeats", default=3, show_default=True, type=click.IntRange(1))
def main(gigabytes: float, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=temporary)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}"
            sources = publish(folder, url, int(gigabytes * 1e9))
            size = (folder / LARGE).stat().st_size
            tools = [["curl", "-fsSO", f"{url}/{LARGE}"], ["sha256sum", LARGE], ["tar", "-xf", LARGE]]
            # A child's peak counts its parent's memory at the fork, so a small process does the measuring.
            stager = [sys.executable, "-c", MEASURE_PEAK, str(folder / "peaks")]
            stager += [sys.executable, "-m", "staging", "hm3d_example", "--no-semantics"]
            stager += ["--data-root", ".", "--sources", str(sources)]
            runs = [(timed(tools, folder / "out"), timed([stager], folder / "out")) for _ in range(repeats)]
            server.shutdown()
        peak_mb = max(map(int, (folder / "peaks").read_text().split())) * 1024 / 1e6

    theirs, ours = (statistics.median(times) for times in zip(*runs))
    click.echo(f"archive: {size / 1e9:.2f} GB, median of {repeats}")
    click.echo(f"curl, sha256sum, tar: {theirs:.1f} s")
    click.echo(f"objnav-stage: {ours:.1f} s, {ours / theirs:.2f} times that (target: at most {MAX_RATIO})")
    click.echo(f"peak memory: {peak_mb:.0f} MB (target: under {MAX_MEMORY_MB})")
    sys.exit(peak_mb >= MAX_MEMORY_MB or ours / theirs > MAX_RATIO)


if __name__ == "__main__":
    main()

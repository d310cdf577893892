"""Fills the navmesh cache, and damages its files."""

from objnav.sim.navmesh.store import write_entry


def move_to_cache(navmesh, entry):
    write_entry(entry, navmesh.read_bytes())
    navmesh.unlink()


def zero_bytes(file, offset, count=512):
    content = bytearray(file.read_bytes())
    content[offset : offset + count] = bytes(count)
    file.write_bytes(content)

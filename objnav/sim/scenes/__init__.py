"""Reading and checking scene files, and finding the navmesh of each."""

"""From run folders to tables, comparisons, maps and video."""

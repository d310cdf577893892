"""The backends on real habitat: habitat-lab 0.2.4, and habitat-sim 0.1.7 by itself."""

"""The backends on real habitat: habitat-lab 0.2.4 for ObjectNav, habitat-sim 0.1.7 for VLN-CE."""

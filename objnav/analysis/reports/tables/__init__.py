"""Tables of one or more runs, and the formats that they are written in."""

"""The simulators, behind one interface."""

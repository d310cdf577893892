"""A house's goals, and episodes that lead to them, in habitat's formats."""

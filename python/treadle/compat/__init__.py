"""Other runtimes' Python interfaces, on top of treadle.Session."""

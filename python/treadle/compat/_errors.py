"""The error that code written for another runtime expects of a wrong argument."""

from treadle import Error


class ArgumentError(Error, ValueError):
    """Whoever catches either of its bases catches it."""

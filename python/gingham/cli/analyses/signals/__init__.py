"""`gingham signals`."""

from gingham.cli.analyses.signals.command import analyse
from gingham.cli.analyses.signals.pairs import describe

__all__ = ["analyse", "describe"]

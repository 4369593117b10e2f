"""What a fit is: its draws, tables and verdict, its file, and the scoring of new respondents."""

from lsirm.results.fit import Fit, load

__all__ = ["Fit", "load"]

"""A fit as one offline HTML page, and as a notebook's display."""

from lsirm.report.notebook import notebook_html
from lsirm.report.page import write_report

__all__ = ["notebook_html", "write_report"]

"""Response data: reading, checking and writing it.

A source is opened as a `Table` (files, text, layout, table), arranged as a wide or long `Sheet`
(shapes, cells, labels), coded (coding, companions) and returned as `Responses` (reading).
"""

from lsirm.data.checking import DataCheck, Finding, check
from lsirm.data.companions import read_q
from lsirm.data.limits import MAX_CATEGORIES, MAX_DIMS, MAX_TRAITS
from lsirm.data.links import linked_groups
from lsirm.data.reading import as_responses, read
from lsirm.data.responses import Responses
from lsirm.data.writing import write_table

__all__ = [
    "MAX_CATEGORIES",
    "MAX_DIMS",
    "MAX_TRAITS",
    "DataCheck",
    "Finding",
    "Responses",
    "as_responses",
    "check",
    "linked_groups",
    "read",
    "read_q",
    "write_table",
]

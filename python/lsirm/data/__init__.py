"""Response data: reading, converting and checking it."""

from lsirm.data.convert import as_responses
from lsirm.data.limits import MAX_CATEGORIES, MAX_DIMS, MAX_TRAITS
from lsirm.data.links import linked_groups
from lsirm.data.responses import Responses

__all__ = ["MAX_CATEGORIES", "MAX_DIMS", "MAX_TRAITS", "Responses", "as_responses", "linked_groups"]

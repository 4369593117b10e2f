"""What a fit says, as labelled tables. Each quantity is computed per draw, then summarised."""

from lsirm.analysis.checks import PredictiveChecks, predictive_checks
from lsirm.analysis.classical import (
    RaschComparison,
    compare_with_rasch,
    factor_analysis,
    principal_components,
    tetrachoric,
)
from lsirm.analysis.frames import Frame, Match, match, rotate
from lsirm.analysis.geometry import (
    cosine_similarity,
    item_distances,
    item_regions,
    respondent_distances,
    respondent_item_distances,
    respondent_regions,
)
from lsirm.analysis.groups import ItemGroups, item_groups
from lsirm.analysis.posterior import NotApplicableError
from lsirm.analysis.residuals import Classification, classification, item_fit, person_fit
from lsirm.analysis.respondents import favoured_items, profiles, region_patterns, respondent_groups
from lsirm.analysis.scores import sum_scores
from lsirm.analysis.success import log_odds, success_probabilities

__all__ = [
    "Classification",
    "Frame",
    "ItemGroups",
    "Match",
    "NotApplicableError",
    "PredictiveChecks",
    "RaschComparison",
    "classification",
    "compare_with_rasch",
    "cosine_similarity",
    "factor_analysis",
    "favoured_items",
    "item_distances",
    "item_fit",
    "item_groups",
    "item_regions",
    "log_odds",
    "match",
    "person_fit",
    "predictive_checks",
    "principal_components",
    "profiles",
    "region_patterns",
    "respondent_distances",
    "respondent_groups",
    "respondent_item_distances",
    "respondent_regions",
    "rotate",
    "success_probabilities",
    "sum_scores",
    "tetrachoric",
]

"""What the calibration study ranks: functions of a state that no sign or rotation changes."""

import numpy as np
from calibration_truth import Array, State, log_likelihood
from lsirm.model import Design

_FEW_CELLS = 4


def quantities(design: Design, states: State, answers: Array) -> State:
    """Each has one number for each state. States lie along the first axis of every array."""
    count = len(states["ability"])
    singles = ({name: array[k] for name, array in states.items()} for k in range(count))
    arrays = _invariants(design, states)
    arrays["log_likelihood"] = np.array([log_likelihood(design, one, answers) for one in singles])
    arrays["log_likelihood"] = arrays["log_likelihood"][:, ~np.isnan(answers).all(axis=1)]

    found: State = {}
    for name, array in arrays.items():
        cells = array.reshape(count, -1)
        # Leaves out the cells that the model fixes, and those of other families, which are NaN.
        cells = cells[:, ~np.isnan(cells[0]) & (np.ptp(cells, axis=0) > 1e-6)]
        if cells.shape[1] > _FEW_CELLS:
            # A fault common to all cells adds up in their mean or their spread.
            found |= {f"mean {name}": cells.mean(axis=1), f"spread of {name}": cells.std(axis=1)}
            cells = cells[:, :1]
        found |= {f"{name} {k + 1}": cell for k, cell in enumerate(cells.T)}
    return found


def _invariants(design: Design, states: State) -> State:
    model, arrays = design.model, dict(states)
    respondents = arrays.pop("respondent_position")
    if model.dims:
        items = arrays.pop("item_position")
        first, second = np.triu_indices(items.shape[1], 1)
        offsets = {
            "item_radius": items,
            "item_distance": items[:, first] - items[:, second],
            "respondent_radius": respondents,
            "respondent_to_item": respondents[:, :, None] - items[:, None],
            "map_centre": np.concatenate([respondents, items], axis=1).mean(axis=1),
        }
        arrays |= {name: np.linalg.norm(offset, axis=-1) for name, offset in offsets.items()}

    if model.exploratory:
        slopes, traits = arrays.pop("slope"), arrays.pop("ability")
        arrays["slope_length"] = np.linalg.norm(slopes, axis=-1)
        arrays["ability_length"] = np.linalg.norm(traits, axis=-1)
        arrays["item_covariance"] = np.tril(slopes @ slopes.mT, -1)
        arrays["trait_term"] = traits @ slopes.mT
    elif (model.slope_rule == "free" or model.family == "nominal") and not model.markers:
        _sign_traits(arrays)
    if "sigma" in arrays:
        arrays["ability_over_sigma"] = arrays["ability"].std(axis=1) / arrays["sigma"]
    if "trait_correlation" in arrays:
        arrays["trait_correlation"] = np.tril(arrays["trait_correlation"], -1)
    if "intercept" in arrays:
        arrays["intercept_gap"] = np.diff(arrays["intercept"])
    return arrays


def _sign_traits(arrays: State) -> None:
    """Gives each state's traits the signs that make its own slopes sum above 0."""
    signs = np.sign(arrays["slope"].sum(axis=1, keepdims=True))
    factors = {
        "slope": signs,
        "ability": signs,
        "category_slope": signs[:, None],
        "regression": signs.mT,
        "path": signs * signs.mT,
        "trait_correlation": signs * signs.mT,
    }
    arrays |= {name: arrays[name] * factor for name, factor in factors.items() if name in arrays}

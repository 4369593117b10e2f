# The interface that every `_core_<kernel>` module has. cpp/bindings defines it.
import numpy as np
from numpy.typing import NDArray

from lsirm._arrays import Doubles, Floats

lanes: int
compiler: str
instructions: str

def runnable_kernels() -> list[str]: ...
def openmp_threads() -> int: ...
def convergence(draws: Doubles, /) -> Doubles: ...
def integrate(
    problem: Problem,
    draws: Doubles,
    seeds: NDArray[np.uint64] | None,
    effective_nodes: int,
    most_nodes: int,
    for_scores: bool,
    team: Team,
    /,
) -> tuple[Doubles, Doubles, Floats]: ...

class Team:
    def with_threads(self, threads: int, /) -> Team: ...
    def stop(self) -> None: ...

class Model:
    def __init__(self, blueprint: object, /) -> None: ...
    def predict(
        self, values: Doubles, respondents: Floats, categories: int, /
    ) -> tuple[Floats, Floats]: ...

class Problem:
    def __init__(
        self,
        model: Model,
        values: NDArray[np.floating],
        row_starts: NDArray[np.integer] | None,
        columns: NDArray[np.integer] | None,
        items: NDArray[np.integer],
        covariates: NDArray[np.floating],
        /,
    ) -> None: ...
    def log_density(
        self, point: Doubles, scores: NDArray[np.floating], rough: bool, /
    ) -> tuple[float, float, Doubles, Doubles]: ...
    def values(self, point: Doubles, /) -> Doubles: ...
    def point(self, values: Doubles, /) -> Doubles: ...

class Chain:
    random: list[int]
    log_likelihood: float
    step: float
    gradients: float
    values: Doubles
    point_scales: Doubles
    point_momentum: Doubles
    item_blocks: Doubles
    proposal_sizes: Doubles
    proposal_adapts: Doubles
    accepted: Doubles
    scores: Floats
    score_scales: Floats
    score_momentum: Floats
    def __init__(self, problem: Problem, seed: int, team: Team, /) -> None: ...
    def start(self, values: Doubles, scatter: bool, /) -> None: ...
    def burn_in(self, iterations: int, move_items: bool, /) -> None: ...
    def advance(
        self, metropolis: bool, adapt: bool, draws: int, thin: int, with_respondents: bool, /
    ) -> tuple[Doubles, Floats, Doubles]: ...

class ModeSearch:
    values: Doubles
    has_dense_information: bool
    def __init__(self, problem: Problem, start: Doubles, team: Team, /) -> None: ...
    def climb(self, nodes: int, tolerance: float, most_steps: int, /) -> float: ...
    def log_density(self, effective_nodes: int, most_nodes: int, /) -> float: ...
    def approximate_draws(self, count: int, nodes: int, seed: int, /) -> Doubles: ...

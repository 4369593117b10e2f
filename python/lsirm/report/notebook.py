"""The head of a report, which is also all that a notebook shows."""

from __future__ import annotations

from lsirm.report.markup import Html, join, table, tag
from lsirm.results import Fit

_MOST_PARAMETERS = 12


def notebook_html(fit: Fit) -> str:
    """The verdict and the headline figures, with no script and no analysis to wait for."""
    return str(tag("div", overview(fit)))


def overview(fit: Fit) -> Html:
    (respondents, items), sizes = fit.responses.shape, fit.draws.sizes
    verdict, *notes = fit.verdict.split("\n")
    edge = "#009E73" if fit.converged else "#D55E00"
    parts = [
        tag("p", tag("b", verdict), style=f"border-left:4px solid {edge};padding-left:.6em"),
        *(tag("p", note) for note in notes),
        tag(
            "p",
            tag("code", repr(fit.model)),
            f" on {respondents:,} respondents and {items:,} items; {fit.method}, ",
            f"{sizes['chain']} × {sizes['draw']:,} draws, seed {fit.sampler['seed']}.",  # noqa: RUF001
        ),
    ]
    if fit.inclusion_probability is not None:
        parts.append(tag("p", f"Probability that there is a map: {fit.inclusion_probability:.3f}."))
    if len(summary := fit.summary()):
        parts.append(table(summary[:_MOST_PARAMETERS]))
    if len(summary) > _MOST_PARAMETERS:
        parts.append(tag("p", f"fit.summary() has {len(summary) - _MOST_PARAMETERS:,} more."))
    return join(*parts)

"""Stated limits, well above real use. Past them, input is refused at once."""

MAX_CATEGORIES = 100
MAX_DIMS = 10
MAX_TRAITS = 64
MAX_RESPONDENTS = 100_000_000
MAX_ITEMS = 1_000_000
MAX_ANSWERS = 2_000_000_000  # cells of a wide table, or rows of a long one


def check_size(respondents: int, items: int, answers: int) -> None:
    """Refuse data that are empty or past a limit."""
    if not respondents or not items:
        raise ValueError(
            f"There are no data: {respondents} respondents by {items} items. "
            "Give one row per respondent and one column per item."
        )
    for count, limit, noun in (
        (respondents, MAX_RESPONDENTS, "respondents"),
        (items, MAX_ITEMS, "items"),
        (answers, MAX_ANSWERS, "answers"),
    ):
        if count > limit:
            raise ValueError(
                f"The data have {count:,} {noun}; the limit is {limit:,}. "
                "Use a sample, or split the data."
            )

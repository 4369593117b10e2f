"""From a design and responses to draws: search, warm-up, sampling and the checks that end it."""

"""Numbers, amounts, times, dates and measures: how each language writes them, and what they are worth."""

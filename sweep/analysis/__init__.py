"""Turning a store's results into summaries, comparisons and verdicts on claims."""

"""Reductions and rearrangements of results."""

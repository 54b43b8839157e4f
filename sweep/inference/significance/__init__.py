"""Permutation tests, and corrections for testing many pairs."""

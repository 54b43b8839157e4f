"""Plots of a store, written once for notebooks, the explorer, the report and figure files."""

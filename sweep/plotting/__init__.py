"""Plots of a store, for notebooks, the explorer, the report and figure files.

A `View` says what to show. `slices` reduces the store to a table, and a function in `plots` draws
that with hvPlot and returns a `Chart`. `web` renders it with Bokeh, and `files` with Matplotlib.
"""

"""A function for each kind of plot: a store and a view in, a chart out."""

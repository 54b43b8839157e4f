"""A function for each kind of plot. Each takes a `Source` and a `View`, and returns a `Chart`."""

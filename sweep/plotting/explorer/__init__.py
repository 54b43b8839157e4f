"""The page of `sweep explore`: its selectors, its chart, and the steps from view to view."""

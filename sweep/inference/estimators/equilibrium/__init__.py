"""The parts of the estimator `steady-state`. Profiles are (species, host)."""

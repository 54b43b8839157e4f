"""The tools with which the simulation and the estimators write their compiled code."""

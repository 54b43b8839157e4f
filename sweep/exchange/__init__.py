"""Tables out to an outside program, and its networks back in as an estimator."""

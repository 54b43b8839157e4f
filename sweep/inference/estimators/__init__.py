"""The built-in estimators, and the parts that they are made of."""

"""From tables of abundances to networks.

`entry.infer_networks` is the one way in. It takes `Samples` and gives `InferredNetworks`, whichever
estimator is chosen. `adapters` lets every kind of estimator be called alike, and `groups` wraps any
of them so that samples are compared only within groups.
"""

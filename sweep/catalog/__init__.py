"""The tables of estimators, topologies and stored variables.

Records name their functions as "module:function", so a study is checked without loading them.
"""

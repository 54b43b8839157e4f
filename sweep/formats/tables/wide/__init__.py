"""Wide tables, which have samples along one side and taxa along the other.

Such a table can lie either way, so the same rules serve its rows and its columns. In this package,
a "line" is a row or a column.
"""

"""Users' own tables, from the files that they have."""

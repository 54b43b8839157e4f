"""A reader for each kind of file, which gets the cells out of it."""

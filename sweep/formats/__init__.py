"""Users' files and functions' answers, in the forms that they come in, read into arrays."""

"""A network from a survey: a user's own table, whose truth nobody knows."""

"""Inferring a network from a survey, which is a user's own table, whose truth nobody knows."""

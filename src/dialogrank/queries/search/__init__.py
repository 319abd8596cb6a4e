"""Finds the places where something was said, by its words and by its meaning."""

from dialogrank.queries.search.results import COURSE, PLACES, course, search

__all__ = ["COURSE", "PLACES", "course", "search"]

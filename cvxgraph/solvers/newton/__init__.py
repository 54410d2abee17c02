"""Projected Newton steps on a working set: the default method."""

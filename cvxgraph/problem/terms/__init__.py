"""Convex terms and constraints that couple the entries of Θ, or several matrices."""

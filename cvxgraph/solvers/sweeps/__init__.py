"""Sweeps: block coordinate descent on the dual of a sparse lasso, which inverts nothing."""

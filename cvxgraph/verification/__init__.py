"""Judge other people's answers and solvers."""

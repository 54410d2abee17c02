"""Methods that offer the checker a matrix and a dual point, and never a verdict."""

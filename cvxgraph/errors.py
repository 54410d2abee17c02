"""The errors and the warning that cvxgraph raises besides ``ValueError``."""


class NoSolutionError(ValueError):
    """The program has no minimiser. The message names the variables at fault."""


class TooLargeError(ValueError, MemoryError):
    """The work would not fit in memory. Raised before anything is allocated."""


class ConvergenceWarning(UserWarning):
    """A solve ended without the certificate that was asked for."""


class NoFeasiblePointError(RuntimeError):
    """A method ended before it had any matrix that meets the constraints."""

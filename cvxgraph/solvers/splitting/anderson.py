"""Anderson acceleration of a fixed-point iteration u ← u + step(u)."""

import numpy as np
from scipy.linalg import blas

from ...numerics.linalg import Array, cholesky_solve, dot
from ...numerics.symmetric import jittered_cholesky

# Past steps that are combined. Twice as many save a tenth of the iterations on hard problems,
# which pays only while they all fit in the processor's cache.
_MEMORY, _SHORT_VECTOR = 10, 20_000
_REGULARISATION = 1e-10  # of the least-squares problem, relative to its trace
_HARM = 2  # an extrapolation that lengthens the step by this factor is taken back


class Anderson:
    def __init__(self, size: int) -> None:
        self._memory = memory = _MEMORY * (2 if size <= _SHORT_VECTOR else 1)
        self._images, self._steps = np.empty((2, memory, size))  # differences between neighbours
        self._gram = np.empty((memory, memory))
        self.reset()

    def reset(self) -> None:
        self._count = 0
        self._last: tuple[Array, Array, float] | None = None

    def harmed(self, length: float) -> Array | None:
        """The plain iterate to fall back on, if the last extrapolation did harm."""
        if self._last is None or not self._count or length <= _HARM * self._last[2]:
            return None
        image = self._last[0]
        self.reset()
        return image

    def next(self, state: Array, step: Array) -> Array:
        image, last = state + step, self._last
        self._last = image, step, dot(step, step) ** 0.5
        if last is None:
            return image
        slot, self._count = self._count % self._memory, self._count + 1
        used = min(self._count, self._memory)
        np.subtract(image, last[0], out=self._images[slot])
        np.subtract(step, last[1], out=self._steps[slot])
        steps, gram = self._steps[:used].T, self._gram[:used, :used]
        gram[slot] = gram[:, slot] = blas.dgemv(1.0, steps, self._steps[slot], trans=True)
        ridge = (_REGULARISATION * gram.trace() + 1e-300) * np.eye(used)
        factor = jittered_cholesky(lambda: gram + ridge)
        weights = cholesky_solve(factor, blas.dgemv(1.0, steps, step, trans=True))
        return blas.dgemv(-1.0, self._images[:used].T, weights, 1.0, image)

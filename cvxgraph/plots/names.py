"""Names beside their nodes, clear of each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..numerics.linalg import Array
from .canvas import literal, shortened

_SMALLEST = 5  # points, for print
_ANGLES = np.radians([90, 270, 0, 180, 45, 135, 315, 225, 68, 112, 292, 248, 22, 158, 338, 202])
_WAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_PAD = 0.8  # points around a name


class Names(Artist):
    """Places the names whenever the axes are drawn, since only then is their size known.

    The type shrinks until all fit. A name that still finds no room is hidden, unless ``insist``.
    """

    zorder = 3

    def __init__(
        self,
        ax: Axes,
        points: Array,
        labels: Sequence[Any],
        chosen: Sequence[int],
        radius: float,
        size: float,
        insist: bool,
    ) -> None:
        super().__init__()
        self._points, self._chosen, self._radius = points, list(chosen), radius
        self._size, self._insist, self._view = size, insist, b""
        words = [shortened(labels[k]) for k in chosen]
        style: Any = literal(words) | {
            "ha": "center",
            "va": "center",
            "fontsize": size,
            "zorder": 4,
        }
        style |= {"xytext": (0, size), "textcoords": "offset points", "in_layout": False}
        style["bbox"] = {"boxstyle": "round,pad=0.08", "fc": "white", "lw": 0, "alpha": 0.75}
        self._texts = [
            ax.annotate(word, tuple(points[k]), **style)
            for k, word in zip(chosen, words, strict=True)
        ]
        self.set_in_layout(False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        per_point = renderer.points_to_pixels(1)
        nodes = ax.transData.transform(self._points) / per_point
        if nodes.tobytes() == self._view or not self._texts:
            return
        self._view, frame = nodes.tobytes(), ax.bbox.get_points() / per_point
        measured = [
            renderer.get_text_width_height_descent(
                text.get_text(), text.get_fontproperties(), False
            )[0]
            / (per_point * text.get_fontsize())
            for text in self._texts
        ]
        ems = np.column_stack([measured, np.full(len(measured), 1.1)])
        for size in np.arange(self._size, _SMALLEST - 0.1, -0.5):
            offsets, clear = self._place(nodes, frame, ems * size / 2 + _PAD)
            if clear.all():
                break
        for text, offset, fits in zip(self._texts, offsets, clear, strict=True):
            text.set(position=offset, fontsize=size, visible=bool(fits or self._insist))

    def _place(self, nodes: Array, frame: Array, halves: Array) -> tuple[Array, Array]:
        """Each name takes its best spot given the others', a few times over."""
        anchors, count = nodes[self._chosen], len(halves)
        centres, clear = np.full((count, 2), np.inf), np.zeros(count, bool)
        # A name may cover nodes only where most of them go unnamed.
        covering = 1e3 if count == len(nodes) else 0.1
        for _ in range(3):
            for k, (anchor, half) in enumerate(zip(anchors, halves, strict=True)):
                centres[k] = np.inf
                square = _WAYS / np.abs(_WAYS).max(axis=1, keepdims=True)
                spots = anchor + square * half + _WAYS * self._radius
                reach = 2 * half + 2 * self._radius + _PAD
                others = np.delete(nodes, self._chosen[k], axis=0)
                others = others[(np.abs(others - anchor) < 2 * reach).all(axis=1)]
                gaps = np.linalg.norm((np.abs(spots[:, None] - others) - half).clip(min=0), axis=2)
                near = (np.abs(centres - anchor) < reach + halves).all(axis=1)
                hits = (np.abs(spots[:, None] - centres[near]) < half + halves[near]).all(axis=2)
                outside = ((spots - half < frame[0]) | (spots + half > frame[1])).any(axis=1)
                faults = 1e3 * (hits.sum(axis=1) + outside) + covering * (gaps < self._radius).sum(
                    axis=1
                )
                # Nearness to another node leaves a doubt about whose name it is.
                doubt = np.exp(-gaps / (1.5 * self._radius)).sum(axis=1)
                best = (faults + doubt + 0.01 * np.arange(len(spots))).argmin()
                centres[k], clear[k] = spots[best], faults[best] < 1e3
            if clear.all():
                break
        return centres - anchors, clear

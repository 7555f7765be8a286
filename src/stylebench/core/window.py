"""A rectangle of an image."""

from typing import NamedTuple


class Window(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def area(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    @property
    def region(self) -> tuple[slice, slice, slice, slice]:
        return slice(None), slice(None), slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, height: int, width: int) -> "Window":
        """Returns the window grown by one pixel on each side, clipped to the image."""
        top, bottom, left, right = self
        return Window(
            max(top - 1, 0), min(bottom + 1, height), max(left - 1, 0), min(right + 1, width)
        )

    def halved(self) -> "Window":
        """Returns the smallest window that covers this one at half the resolution."""
        top, bottom, left, right = self
        return Window(top // 2, (bottom + 1) // 2, left // 2, (right + 1) // 2)

    def outside(self, height: int, width: int) -> list["Window"]:
        """Returns the four strips that cover the image outside this window."""
        top, bottom, left, right = self
        rows = [Window(0, top, 0, width), Window(bottom, height, 0, width)]
        return [*rows, Window(top, bottom, 0, left), Window(top, bottom, right, width)]

"""Charts and image grids. A study's `draw: NAME` is the function `NAME(context) -> Figure`."""

"""Data sets, as uint8 images in named splits.

One that fits in memory has a module of its name that offers `read(place) -> Dataset`.
"""

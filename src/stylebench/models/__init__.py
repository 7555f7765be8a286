"""Classifiers. They take images in [0, 1] and expose `stages` and `head`."""

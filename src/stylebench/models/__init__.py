"""Classifiers. They take images in [0, 1] and expose `stages` and `head`.

Each family has a module that offers `build(settings, classes) -> Classifier`.
"""

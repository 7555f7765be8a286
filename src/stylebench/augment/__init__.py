"""One module for each transform and objective, named as in the study file.

A module offers `build(settings, resources)`, which gives a `Transform` or an `Objective`. Its
equations are a plain function of the batch and of values already drawn, so that they can be
checked with fixed draws.
"""

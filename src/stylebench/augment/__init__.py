"""Methods. Each part is one file in `methods/`, beside which lies what several of them share.

A part's equations are a plain function of the batch and of values already drawn, so that they can
be checked with fixed draws.
"""

"""Recognises the steps of releases that named them by digests of their code: 0.1.0 and 0.2.0.

Later releases name steps by declared versions, and need nothing here. The JSON files describe
released code, and never change.
"""

"""Methods that are written as a user's own are: one file each, which nothing else names.

A study file asks for one by its file's name. docs/your-method.md describes the interface.
"""

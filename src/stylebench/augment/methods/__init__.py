"""The built-in parts of methods: one file each, written as docs/how-to/extend.md describes."""

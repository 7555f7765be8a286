"""The built-in parts of methods: one file each, written as docs/your-method.md describes."""

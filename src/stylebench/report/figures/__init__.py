"""The figures that a study can declare. Each is a function of its name: `(context) -> Figure`."""

"""From a study to its steps, each named by what makes it. Imports no torch."""

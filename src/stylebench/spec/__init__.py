"""What a study file may say. Imports no torch, so that the Snakefile parses quickly."""

# Snakemake loads this by itself.

# A step's name covers its settings, inputs and code. Snakemake's other triggers would only redo
# finished steps when a rule's text is edited.
rerun-triggers: mtime

# The reason for a report job lists every run, and buries the progress.
quiet: [host, reason]

# Snakemake loads this by itself. The reason for a report job lists every run, and buries progress.
quiet: [host, reason]

# Snakemake loads this by itself, and it wins over any --profile.

# A step's name covers its settings, inputs and code. Snakemake's other triggers would only redo
# finished steps when a rule's text is edited.
rerun-triggers: mtime
# Else it would pass over a newer input whose content is the same, as that of a redone step's marker is.
max-checksum-file-size: "0"

# A job finds out for itself whether its step is finished, or can resume.
rerun-incomplete: true

keep-going: true

# The reason for a report job lists every run, and buries the progress.
quiet: [host, reason]

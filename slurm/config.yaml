# What `--profile slurm` loads. Your account and partitions go into site.yaml, not here.
# Snakemake's Slurm plugin, extended for site.yaml, submit limits and job arrays.
executor: stylebench
configfile: config/paper.yaml
jobs: 200
# The submit host is shared.
local-cores: 2

# Lets a job that is out of time put itself back in the queue, and survives lost nodes.
slurm-requeue: true
# For jobs that are killed or fail. One that is requeued uses up none of these.
retries: 2

# Submits like jobs as job arrays: `all`, or names of rules.
# slurm-array-jobs: train,evaluate

# Works without accounting too. The plugin turns to sacct where squeue forgets jobs too soon.
slurm-status-command: squeue
# Shared file systems show a new file late.
latency-wait: 60

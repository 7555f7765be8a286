"""Launches jobs: their locks, GPUs, Slurm requests and logs, and what Snakemake is told of them."""

# glibc would hand each large tensor back to the kernel, which slows CPU stylising by half.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "1000000000"}

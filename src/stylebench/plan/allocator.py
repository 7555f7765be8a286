"""The environment in which jobs, and so the benchmark, start."""

# glibc would hand each large tensor back to the kernel, which slows CPU stylising by half.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "1000000000"}

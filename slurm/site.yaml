# Your cluster. Every key is optional; docs/cluster.md describes them all.

# account: my_project
# gpu_partition: gpu
# cpu_partition: cpu

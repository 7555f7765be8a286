# Your cluster. Every key is optional; docs/reference/settings.md describes them all.

# account: my_project
# gpu_partition: gpu
# cpu_partition: cpu
# qos: normal
# gpu_type: a100
# sbatch_options: --mail-type=FAIL --mail-user=me@example.org

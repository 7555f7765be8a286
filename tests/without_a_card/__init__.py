"""Two pytest plugins that take the GPU's branches on a machine without one.

Each changes torch for its whole process, so it is loaded by `-p`, before torch is imported. Both
need a CUDA build of torch, and gcc. Neither shows kernels' numerics, races, memory or speed.
"""

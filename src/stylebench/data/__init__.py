"""Data sets, as uint8 tensors in named splits. Each has a module that offers `read(data_dir)`."""

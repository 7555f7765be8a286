"""Data sets, as uint8 tensors in named splits."""

"""Times our code and a plain PyTorch implementation in the same run."""

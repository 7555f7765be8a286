"""The classifier's training loop, which is independent of any particular method."""

"""The classifier's training loop, which knows no method."""

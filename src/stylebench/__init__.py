"""A benchmark suite for style-based data augmentation."""

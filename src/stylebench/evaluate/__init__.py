"""Per-image predictions of a trained classifier, and the arithmetic on them."""

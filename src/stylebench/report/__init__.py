"""From stored predictions to metrics, statistics and captions, and the files that show them."""

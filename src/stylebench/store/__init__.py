"""`results/_store`: how steps are named, recorded and found again. Imports no torch."""

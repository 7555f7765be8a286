"""What every layer shares: batches, random streams, devices and the tensor file format."""

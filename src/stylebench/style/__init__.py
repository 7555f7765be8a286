"""AdaIN style transfer: encoder, decoder, class statistics and style banks."""

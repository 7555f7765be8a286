"""One module for each rule of the workflow; here settings become objects."""

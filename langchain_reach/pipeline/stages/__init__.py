"""One file a stage. Each takes a tool and the rest of the chain, and returns the rest alone if it is not needed."""

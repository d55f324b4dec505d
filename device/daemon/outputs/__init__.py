"""Other programs' protocols, each a listener on the stream."""

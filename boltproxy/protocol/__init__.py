"""Network protocols: the transport layers, and Bolt on top of them."""

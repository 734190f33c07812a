"""The Bolt protocol: handshake, state machine, request handler, replies and spooling."""

"""Process assembly: the service, its forked workers and the demo graph."""

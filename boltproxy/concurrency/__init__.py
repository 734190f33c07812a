"""Cancellation, time slices, memory attribution, periodic tasks and signals, for trio."""

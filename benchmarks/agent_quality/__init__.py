"""Measure the accuracy and speed of the `og.*` procedures through the official driver."""

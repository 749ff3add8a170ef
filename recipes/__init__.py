"""Fitting the built-in detectors."""

"""Fitting the built-in detectors, and adapting them to a show."""

"""Fitting a detector to a show."""

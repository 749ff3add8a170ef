"""Fitting a detector to a show."""

# A smaller difference in F1 counts as none.
NOTICEABLE = 0.005

"""Timed words and their sentences."""

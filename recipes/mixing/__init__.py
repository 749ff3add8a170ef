"""Mixes a corpus's clips into programmes whose truth is exact."""

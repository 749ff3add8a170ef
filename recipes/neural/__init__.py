"""Fits the built-in neural detector with PyTorch."""

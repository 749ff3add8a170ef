"""Clips as captioned video: the source's pictures, or a card with artwork and a waveform."""

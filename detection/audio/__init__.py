"""Media files as sound on one repaired timeline: decoding, playback copy, peaks and clips."""

"""Events, hot spots and words as text for other tools, and clips as sound files."""

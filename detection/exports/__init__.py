"""Events, hot spots and words as text for other tools. Every writer is a pure function."""

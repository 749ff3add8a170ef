"""From scores and words to events, speakers and hot spots. Fast and pure."""

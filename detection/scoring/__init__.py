"""From files or events to a finished comparison of systems: `detection.evaluate`."""

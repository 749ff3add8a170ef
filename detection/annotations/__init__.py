"""Reading the annotation files that other tools write."""

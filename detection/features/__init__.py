"""Signal features that the engines share."""

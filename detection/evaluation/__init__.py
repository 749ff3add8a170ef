"""Ways of scoring detections against ground truth.

Each takes a `Comparison` of one recording and returns counts, so that recordings pool by adding
counts rather than by averaging ratios. A ratio with an empty denominator is `None`.
"""

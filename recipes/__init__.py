"""Fits the built-in detectors. Only the repository has this package; the wheel holds its results.

Run these from the repository's root. Each overwrites a file in `detection`.

    python -m recipes.neural CORPUS    needs the `train` extra
    python -m recipes.people CORPUS    after each fit of `neural`
    python -m recipes.svm CORPUS
    python -m recipes.bic CORPUS
    python -m recipes.passages CORPUS
    python -m recipes.titles CORPUS
"""

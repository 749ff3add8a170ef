"""The sizes of whisper-tiny, apart from `graph`, which is slow to import."""

WIDTH = 384
MEL_BANDS = 80

"""The whisper-tiny that detectors are fitted on. Apart from `graph`, which is slow to import."""

NAME = "openai/whisper-tiny"
REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
# SHA-256 of the encoder's tensors in order of name, in the half precision of Whisper's release.
# So any faithful copy matches, however it was saved.
ENCODER_SHA256 = "4355186dc0212b006bcbf2f9c4b7041a2afcbeb98e077061bdf3da77319cc881"
WIDTH = 384
MEL_BANDS = 80

"""The Whisper models: the encoder behind `neural`, and the transcriber."""

import json

import pytest

from tests.annotations.annotation_samples import heard

TALK = [(2, 5.5, "speech", "Ida"), (8, 9.2, "speech", "Omar")]
SEGMENTS = [(2, 5.5, "Ida", "Good"), (8, 9.2, "Omar", "evening")]


@pytest.mark.parametrize(
    "document",
    [
        {
            "version": "1.0.0",
            "segments": [
                {"speaker": who, "startTime": a, "endTime": b, "body": text}
                for a, b, who, text in SEGMENTS
            ],
        },
        {
            "language": "en",
            "word_segments": [{"word": "x", "start": 2, "end": 3}],
            "segments": [
                {"start": a, "end": b, "text": text, "speaker": who, "words": [{"word": text}]}
                for a, b, who, text in SEGMENTS
            ],
        },
        {
            "transcription": [
                {
                    "timestamps": {"from": f"00:00:0{a:.3f}", "to": f"00:00:0{b:.3f}"},
                    "offsets": {"from": a * 1000, "to": b * 1000},
                    "text": text,
                    "speaker": who,
                }
                for a, b, who, text in SEGMENTS
            ]
        },
    ],
    ids=["Podcasting 2.0", "WhisperX", "whisper.cpp"],
)
def test_json_transcripts(document):
    assert heard(json.dumps(document)) == TALK

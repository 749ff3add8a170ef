import pytest

from aedweb.truth.store import attach_file
from tests.support.factories import make_analysis

# Against TALK_SHOW: the second laugh is missed, and the applause is a false alarm with score 0.7.
TRUTH = (
    b"0\t8\tmusic\n5\t20\tspeech\n20\t23\tlaughter\n"
    b"26\t40\tspeech\n44\t47\tlaughter\n48\t58\tspeech\n"
)
COVERED = ["speech", "music", "laughter", "applause", "wind", "jingle"]


@pytest.fixture
def annotated(transactional_db):
    """Makes an analysed recording with ground truth."""

    def make(truth=TRUTH, labels=COVERED, spans=None, **analysis_fields):
        recording = make_analysis(**analysis_fields).recording
        attach_file(recording, "truth.txt", truth, labels=labels, spans=spans)
        return recording

    return make

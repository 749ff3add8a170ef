"""Runs inside a peer's own environment, and writes its detections as the scorer reads them.

peer.py NAME OUT FILE...
"""

import sys
from collections.abc import Callable, Iterable
from importlib.resources import files
from pathlib import Path

Detect = Callable[[str], Iterable[tuple[float, float, str, str]]]


def ina_speech_segmenter() -> Detect:
    from inaSpeechSegmenter import Segmenter

    segmenter = Segmenter()
    return lambda path: [
        (start, end, "speech", label) if label in ("male", "female") else (start, end, label, "")
        for label, start, end in segmenter(path)
    ]


def py_audio_analysis() -> Detect:
    from pyAudioAnalysis.audioSegmentation import mid_term_file_classification

    model = str(files("pyAudioAnalysis") / "data/models/svm_rbf_4class")

    def detect(path: str) -> Iterable[tuple[float, float, str, str]]:
        # This model gives one class a second.
        classes, names, *_ = mid_term_file_classification(path, model, "svm_rbf")
        return [(at, at + 1, names[int(index)], "") for at, index in enumerate(classes)]

    return detect


def main() -> None:
    name, out, *paths = sys.argv[1:]
    peers = {"inaSpeechSegmenter": ina_speech_segmenter, "pyAudioAnalysis": py_audio_analysis}
    detect = peers[name]()
    for path in paths:
        rows = [("onset", "offset", "event_label", "gender"), *detect(path)]
        lines = ("\t".join(map(str, row)) + "\n" for row in rows)
        Path(out, f"{Path(path).stem}.tsv").write_text("".join(lines))


if __name__ == "__main__":
    main()

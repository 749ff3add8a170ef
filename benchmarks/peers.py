"""Installs and runs inaSpeechSegmenter and pyAudioAnalysis, each in an environment of its own.

There it runs as `peers.py NAME OUT FILE...`, and so it imports nothing of aedweb's.
"""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from pathlib import Path

# Each is installed without its own list of needs, which names GPU builds or old versions.
PEERS = {
    "inaSpeechSegmenter": (
        "0.8.0",
        "tensorflow-cpu pandas scikit-image pyannote.core pytextgrid soundfile onnxruntime",
    ),
    "pyAudioAnalysis": (
        "0.3.14",
        "hmmlearn eyed3 pydub imbalanced-learn plotly matplotlib tqdm",
    ),
}
Detect = Callable[[str], Iterable[tuple[float, float, str, str]]]


def peer_command(name: str, cache: Path, paths: Sequence[Path], out: Path) -> list[str | Path]:
    home = cache.resolve() / name
    # inaSpeechSegmenter looks for its models under the home directory.
    return ["env", f"HOME={home}", home / "bin/python", __file__, name, out, *paths]


def install(name: str, cache: Path) -> None:
    home = cache / name
    if (home / "installed").exists():
        return
    python = shutil.which("python3.11")
    if not (python and shutil.which("ffmpeg")):
        sys.exit("The peers need python3.11 and ffmpeg on PATH.")
    print(f"Installing {name} in {home}", file=sys.stderr)
    version, needs = PEERS[name]
    subprocess.run([python, "-m", "venv", home], check=True)
    pip = [str(home / "bin/python"), "-m", "pip", "--quiet"]
    subprocess.run([*pip, "install", *needs.split()], check=True)
    subprocess.run([*pip, "install", "--no-deps", f"{name}=={version}"], check=True)
    if name == "inaSpeechSegmenter":
        # This older wheel holds the models that later ones download.
        subprocess.run([*pip, "download", "--no-deps", "-d", home, f"{name}==0.6.8"], check=True)
        _unpack_models(next(home.glob("*.whl")), home / ".keras" / name)
    (home / "installed").touch()


def _unpack_models(wheel: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if member.endswith(".hdf5"):
                (folder / Path(member).name).write_bytes(archive.read(member))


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
    """Writes a peer's detections as the corpus's scorer reads them."""
    name, out, *paths = sys.argv[1:]
    peers = {"inaSpeechSegmenter": ina_speech_segmenter, "pyAudioAnalysis": py_audio_analysis}
    detect = peers[name]()
    for path in paths:
        rows = [("onset", "offset", "event_label", "gender"), *detect(path)]
        lines = ("\t".join(map(str, row)) + "\n" for row in rows)
        Path(out, f"{Path(path).stem}.tsv").write_text("".join(lines))


if __name__ == "__main__":
    main()

"""Installs inaSpeechSegmenter and pyAudioAnalysis, each in an environment of its own."""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Sequence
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


def peer_command(name: str, cache: Path, files: Sequence[Path], out: Path) -> list[str | Path]:
    home = cache.resolve() / name
    script = Path(__file__).with_name("peer.py")
    # inaSpeechSegmenter looks for its models under the home directory.
    return ["env", f"HOME={home}", home / "bin/python", script, name, out, *files]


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

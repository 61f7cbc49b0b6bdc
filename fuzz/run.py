"""Runs each libFuzzer target, seeded from the files that `make test` left in build/test-files."""

import argparse
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
LARGEST_SEED = 128 * 1024
MOST_SEEDS = 150
SOUNDS = ["wav", "flac", "ogg", "opus", "mp3", "aac", "aiff", "au", "caf", "w64", "wma"]

Files = Iterable[tuple[str, bytes]]


def found(pattern: str) -> list[Path]:
    paths = sorted((BUILD / "test-files").rglob(pattern))
    return [path for path in paths if path.is_file() and path.stat().st_size <= 8 * LARGEST_SEED]


def contents(pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in found(pattern)]


def bundle(files: Files) -> bytes:
    return b"".join(f"\n=file={name}\n".encode() + body for name, body in files)


def unzipped(archive: bytes) -> Files:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            return [(name, files.read(name)) for name in files.namelist()]
    except Exception:  # The tests damage archives in every way.
        return []


def checkpoints() -> Iterator[Files]:
    for path in found("*.nemo"):
        try:
            with tarfile.open(path) as tar:
                files = {Path(m.name).name: f.read() for m in tar if (f := tar.extractfile(m))}
            config = "model_config.yaml", files["model_config.yaml"]
            yield [config, *unzipped(files["model_weights.ckpt"])]
        except Exception:
            continue


def packages() -> list[Path]:
    return [manifest.parent for manifest in found("manifest.json")]


def package_files(package: Path) -> Files:
    paths = sorted(path for path in package.rglob("*") if path.is_file())
    return [(str(path.relative_to(package)), path.read_bytes()) for path in paths]


def stored() -> Iterator[bytes]:
    for package in packages():
        paths = [*package.glob("model.*"), *sorted(package.glob("runtimes/*/program.*"))[:2]]
        yield bundle((path.name, path.read_bytes()) for path in paths if path.is_file())


def coco(truth: Path) -> bytes:
    paths = [truth, truth.with_name("found.json")]
    return bundle((path.name, path.read_bytes()) for path in paths if path.is_file())


def replies() -> Iterator[bytes]:
    yield b"wavenn-result code=15 cleanup=0 stage=graph-setup vxGenerateNBG returned status -1\n"
    yield b"WNW3\x04\0\0\0" + bytes(16)
    for line in b"".join(contents("build.json")).splitlines():
        if b'"driver_log": "' in line:
            yield json.loads(b"{%s}" % line.rstrip(b","))["driver_log"].encode()


SEEDS: dict[str, Callable[[], Iterable[bytes]]] = {
    "onnx": lambda: contents("*.onnx"),
    "tflite": lambda: contents("*.tflite"),
    "npz": lambda: [seed for npz in contents("*.npz") for seed in (npz, bundle(unzipped(npz)))],
    "nemo": lambda: map(bundle, checkpoints()),
    "pickle": lambda: [b for files in checkpoints() for name, b in files if name.endswith(".pkl")],
    "nbg": lambda: contents("*.nb"),
    "plan": lambda: contents("*.plan"),
    "package": lambda: [bundle(package_files(package)) for package in packages()],
    "stored": stored,
    "afc1": lambda: contents("*.afc1"),
    "replies": replies,
    "classes": lambda: contents("list.txt") + contents("labels.csv"),
    "coco": lambda: [coco(path) for path in found("truth.json")],
    "audio": lambda: [seed[:8192] for kind in SOUNDS for seed in contents(f"*.{kind}")],
}


def fuzz(name: str, seconds: int) -> bool:
    corpus = BUILD / "fuzz/corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = {hashlib.sha1(s).hexdigest(): s for s in SEEDS[name]() if 0 < len(s) <= LARGEST_SEED}
    if not seeds:
        print(f"{name}: no seeds; run `make test` first")
        return False
    for digest in sorted(seeds)[:MOST_SEEDS]:
        (corpus / digest).write_bytes(seeds[digest])
    # A model may rightly ask for gigabytes. Past the cap an allocation fails, as on a small board.
    done = subprocess.run(
        [f"{BUILD}/fuzz/fuzz_{name}", str(corpus), "-seed=1", f"-max_total_time={seconds}"]
        + ["-timeout=60", "-malloc_limit_mb=65536", "-rss_limit_mb=6144"]
        + [f"-artifact_prefix={BUILD}/fuzz/{name}-"],
        env=os.environ | {"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=64"},
        capture_output=True,
        check=False,
    )
    lines = done.stderr.decode(errors="replace").splitlines()
    print(f"{name}: {len(seeds)} seeds.", *lines[-60 if done.returncode else -1 :], sep="\n  ")
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(SEEDS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda name: fuzz(name, options.seconds), options.targets))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Camera frames: classes, boxes or a mask."""

import ctypes as c
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._handle import Handle
from ._native import Mode, Options, PathLike, SessionOptions, call, encoded

FORMATS = ("rgb", "bgr", "nv12")
MATRICES = ("bt601", "bt709")
LARGEST_INT = 2**31 - 1

Bytes = NDArray[np.uint8]


class VisionOptions(Options):
    _fields_ = [
        ("task", c.c_char_p),
        ("min_score", c.c_double),
        ("max_overlap", c.c_double),
        ("max_boxes", c.c_int),
        ("session", c.POINTER(SessionOptions)),
    ]


class CFrame(Options):
    _fields_ = [
        ("format", c.c_int),
        ("width", c.c_int),
        ("height", c.c_int),
        ("pixels", c.c_void_p),
        ("stride", c.c_ssize_t),
        ("chroma", c.c_void_p),
        ("chroma_stride", c.c_ssize_t),
        ("matrix", c.c_int),
        ("full_range", c.c_bool),
    ]
    rows: Bytes  # these two keep alive what it points to
    pairs: Bytes


class CClass(c.Structure):
    _fields_ = [("index", c.c_int), ("label", c.c_void_p), ("score", c.c_double)]


class CBox(CClass):
    _fields_ = [("corners", c.c_double * 4)]


class CResult(c.Structure):
    _fields_ = [
        ("classes", c.POINTER(CClass)),
        ("class_count", c.c_size_t),
        ("boxes", c.POINTER(CBox)),
        ("box_count", c.c_size_t),
        ("mask", c.POINTER(c.c_uint16)),
        ("width", c.c_int),
        ("height", c.c_int),
    ]


@dataclass(frozen=True)
class Class:
    index: int
    label: str | None
    score: float


@dataclass(frozen=True)
class Box:
    """`index` is its class's, and the corners are in the frame's pixels."""

    index: int
    label: str | None
    score: float
    left: float
    top: float
    right: float
    bottom: float


class VisionResult(NamedTuple):
    """What is not of the model's task is empty, or None. The best come first."""

    classes: list[Class]
    boxes: list[Box]
    mask: NDArray[np.uint16] | None


def as_bytes(given: ArrayLike | None) -> Bytes:
    if given is None:
        raise ValueError("the frame is None, as after a read that failed")
    array = np.asarray(given)
    if array.dtype != np.uint8:
        raise ValueError(f"a frame is of uint8, not {array.dtype}")
    return array


def in_rows(array: Bytes) -> Bytes:
    """The array itself if each row is whole, wherever the rows lie; else a copy."""
    is_whole = array[:1].flags.c_contiguous and abs(array.strides[0]) >= array[:1].size
    return array if is_whole else array.copy()


def split_planes(frame: Bytes, chroma: Bytes | None) -> tuple[Bytes, Bytes]:
    if frame.ndim != 2 or (chroma is None and (len(frame) % 3 or frame.shape[1] % 2)):
        raise ValueError(
            "an NV12 frame is (height * 3 / 2, width) with even sides, or (height, width) with "
            f"its `chroma`, not {frame.shape}"
        )
    if chroma is None:
        frame, chroma = np.split(frame, [len(frame) // 3 * 2])
    rows, pairs = ((side + 1) // 2 for side in frame.shape)
    if chroma.shape not in ((rows, 2 * pairs), (rows, pairs, 2)):
        raise ValueError(f"the chroma of this frame is {(rows, pairs, 2)}, not {chroma.shape}")
    return frame, in_rows(chroma)


def number_of(what: str, name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise ValueError(f"the {what} is one of {', '.join(names)}, not {name!r}")
    return names.index(name)


def frame_of(frame: ArrayLike, format: str, chroma: ArrayLike | None = None) -> CFrame:
    view, pixels = CFrame(format=number_of("format", format, FORMATS)), as_bytes(frame)
    if format == "nv12":
        pixels, pairs = split_planes(pixels, None if chroma is None else as_bytes(chroma))
        view.chroma, view.chroma_stride, view.pairs = pairs.ctypes.data, pairs.strides[0], pairs
    elif chroma is not None:
        raise ValueError("`chroma` goes with the format nv12")
    elif pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ValueError(f"an RGB or BGR frame is (height, width, 3), not {pixels.shape}")
    elif pixels.strides[2] == -1:  # as after frame[..., ::-1]
        pixels, view.format = pixels[..., ::-1], 1 - view.format
    view.rows = rows = in_rows(pixels)
    view.height, view.width = (min(side, LARGEST_INT) for side in rows.shape[:2])
    view.pixels, view.stride = rows.ctypes.data, rows.strides[0]
    return view


class Vision(Handle):
    """A classifier, a detector or a segmenter: a package, or a model file with its `task`.

    A limit of 0 is the usual one for the model.
    """

    task: str
    labels: list[str | None]
    """The names of the classes by their numbers; empty if the model has none."""

    def __init__(
        self,
        model: PathLike,
        *,
        task: Literal["classify", "detect", "segment"] | None = None,
        min_score: float = 0,
        max_overlap: float = 0,
        max_boxes: int = 0,
        mode: Mode = "hybrid",
        device: str | None = None,
        threads: int = 1,
        verify: bool = False,
    ) -> None:
        super().__init__("vision")
        session = self._call.session_options(mode, device, threads=threads, verify=verify)
        options = VisionOptions(
            task=encoded(task),
            min_score=min_score,
            max_overlap=max_overlap,
            max_boxes=max(-1, min(max_boxes, LARGEST_INT)),
            session=c.pointer(session),
        )
        self._call("vision_open", encoded(model), c.byref(options), c.byref(self._pointer))
        count = c.c_size_t()
        names = call("vision_labels", c.POINTER(c.c_char_p), self._pointer, c.byref(count))
        self.task = call("vision_task", c.c_char_p, self._pointer).decode()
        self.labels = [name and name.decode(errors="replace") for name in names[: count.value]]

    def _named(self, found: CClass) -> tuple[int, str | None, float]:
        return found.index, self.labels[found.index] if found.label else None, found.score

    def _copy(self, seen: CResult, top: int) -> VisionResult:
        classes = [Class(*self._named(one)) for one in seen.classes[: min(top, seen.class_count)]]
        boxes = [Box(*self._named(box), *box.corners) for box in seen.boxes[: seen.box_count]]
        size = seen.height, seen.width
        mask = np.ctypeslib.as_array(seen.mask, size).copy() if seen.mask else None
        return VisionResult(classes, boxes, mask)

    def run(
        self,
        frame: ArrayLike,
        format: Literal["rgb", "bgr", "nv12"] = "rgb",
        *,
        chroma: ArrayLike | None = None,
        matrix: Literal["bt601", "bt709"] = "bt601",
        full_range: bool = False,
        top: int = 5,
    ) -> VisionResult:
        """Takes uint8 pixels, and does not copy them if each row is whole.

        RGB and BGR are (height, width, 3). NV12 is (height * 3 / 2, width), as in OpenCV; or its Y
        alone, with `chroma`. A classifier gives its `top` classes.
        """
        if top < 1:
            raise ValueError("`top` must be at least 1")
        view = frame_of(frame, format, chroma)
        view.matrix, view.full_range = number_of("matrix", matrix, MATRICES), full_range
        seen = c.POINTER(CResult)()
        with self._held() as vision:
            self._call("vision_run", vision, c.byref(view), c.byref(seen))
            return self._copy(seen.contents, top)

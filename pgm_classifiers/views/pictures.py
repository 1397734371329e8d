"""What drawings and plots share: they are saved in the format that a name asks for, and show in Jupyter."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from pgm_classifiers.atomic import PathLike, write_whole
from pgm_classifiers.messages import listing


class Renderable(ABC):
    _FORMATS: ClassVar[dict[str, str]] = {".svg": "svg", ".png": "png", ".pdf": "pdf"}

    @classmethod
    def format_of(cls, path: PathLike) -> str:
        """The format that a file's name asks for."""
        if (suffix := Path(path).suffix.lower()) not in cls._FORMATS:
            kind = cls.__name__.lower()
            raise ValueError(f"Cannot tell the format of {path}: a {kind}'s name ends in {listing(cls._FORMATS)}.")
        return cls._FORMATS[suffix]

    def svg(self) -> str:
        """The picture as SVG text."""
        return self._rendered("svg").decode()

    def save(self, path: PathLike) -> Path:
        """Write SVG, PNG, PDF or, for a drawing, DOT, as the name's ending says."""
        return write_whole(path, self._rendered(self.format_of(path)))

    def _repr_svg_(self) -> str:
        return self.svg()

    @abstractmethod
    def _rendered(self, kind: str) -> bytes: ...

"""The ``save`` method."""

from pgm_classifiers.atomic import PathLike


class Saving:
    def save(self, path: PathLike) -> None:
        """Write the fitted model to one file, which ``pgm_classifiers.load`` opens."""
        from pgm_classifiers.persistence.files import save

        save(self, path)

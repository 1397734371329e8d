"""``pgmc skin``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pgm_classifiers
from pgm_classifiers.cli.options import FileOptions
from pgm_classifiers.cli.terminal import blaming, check_outputs, say, show, step
from pgm_classifiers.messages import listing

_MASK_ENDINGS = ("-mask", "_mask")


def fit(
    pixels: Annotated[Path, Argument(help="A table with the columns R, G and B and a class; or a folder of images.")],
    out: Annotated[Path, Option(help="Where the model goes.")],
    file: FileOptions,
    masks: Annotated[Path | None, Option(help="A folder of masks, each named like its image.")] = None,
    dark: Annotated[bool, Option("--dark", help="Skin is dark in the masks, not light.")] = False,
    target: Annotated[str, Option(help="The table's class column.")] = "skin",
    skin: Annotated[str, Option(help="The value in it that means skin.")] = "1",
    history: Annotated[Path | None, Option(help="Draw the search here, step by step.")] = None,
) -> None:
    """Learn which colours are skin, by the semi-naive search from nine colour attributes."""
    check_outputs(
        (out, history), pixels, *(own for folder in filter(None, (pixels, masks)) for own in folder.glob("*"))
    )
    if pixels.is_dir() != (masks is not None):
        raise ValueError("Give a table of pixels, or a folder of images and their --masks.")
    with step(f"Learning from {pixels}"):
        from pgm_classifiers.applications import skin as library

        if history is not None:
            pgm_classifiers.Drawing.format_of(history)
        if masks is not None:
            counted = library.pixels_of_images(_pairs(pixels, masks), dark)
        else:
            table = file.read(pixels)
            with blaming(pixels):
                counted = library.pixels_of_table(table, target, skin)
        model = library.fit_skin(counted)
        model.save(out)
        if history is not None:
            model.draw_history().save(history)
    show(model.history_[["action", "accuracy", "nodes"]].to_string(float_format="{:.4f}".format))
    say(f"Saved {out}: learned from {counted['pixels'].sum():,} pixels.")


def detect(
    model: Annotated[Path, Argument(help="What 'pgmc skin fit' wrote.")],
    image: Annotated[Path, Argument(help="A photograph.")],
    mask: Annotated[Path | None, Option(help="Where the mask goes; by default IMAGE-skin.png.")] = None,
    overlay: Annotated[Path | None, Option(help="Where the overlay goes; by default IMAGE-overlay.jpg.")] = None,
    threshold: Annotated[float, Option(min=0, max=1, help="Skin is what is more probable than this.")] = 0.5,
) -> None:
    """Write a mask that is white on skin, and the image with only its skin in colour."""
    mask, overlay = (
        mask or image.with_name(f"{image.stem}-skin.png"),
        overlay or image.with_name(f"{image.stem}-overlay.jpg"),
    )
    with step(f"Classifying {image}"):
        from pgm_classifiers.applications import images
        from pgm_classifiers.applications import skin as library

        check_outputs((mask, overlay), model, image)
        for path in (mask, overlay):
            images.check_picture_name(path)
        picture = images.read_image(image)
        found = library.skin_mask(pgm_classifiers.load(model), picture, threshold)
        images.save_image(found, mask)
        images.save_image(library.overlay(picture, found), overlay)
    say(f"Saved {mask} and {overlay}: {found.mean():.1%} of the image is skin.")


def _pairs(folder: Path, masks: Path) -> Iterator[tuple[Any, Any]]:
    """A mask has its image's name, with any ending, and perhaps "mask" after it."""
    from pgm_classifiers.applications.images import images_in, read_image

    by_name = {mask.relative_to(masks).with_suffix("").as_posix(): mask for mask in images_in(masks)}
    if together := folder.samefile(masks):
        images = [image for image in images_in(folder) if not image.stem.endswith(_MASK_ENDINGS)]
    else:
        images = [image for image in images_in(folder) if not image.resolve().is_relative_to(masks.resolve())]
    if not images:
        raise ValueError(f"{folder} has no images apart from the masks.")
    for image in images:
        name = image.relative_to(folder).with_suffix("").as_posix()
        names = [name] * (not together) + [name + ending for ending in _MASK_ENDINGS]
        if not (mask := next((by_name[name] for name in names if name in by_name), None)):
            raise ValueError(f"{image} has no mask in {masks}, under any of {listing(names)}.")
        pair = read_image(image), read_image(mask)
        if pair[0].shape[:2] != pair[1].shape[:2]:
            raise ValueError(f"{image} and its mask {mask} differ in size, once turned as their EXIF tags say.")
        yield pair

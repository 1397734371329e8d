"""Skin on unseen colours and on a photograph, and galaxies on a composed plate."""

import os
from pathlib import Path
from timeit import repeat

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from skimage import data, transform
from sklearn.model_selection import GroupKFold

from pgm_classifiers import NaiveBayes, SemiNaiveBayes, read_table
from pgm_classifiers.applications import galaxies, skin
from tests.applications.skies import field


def skin_scores(folder, folds=5):
    """The means of the first `folds` of five, with no colour on both sides."""
    pixels = skin.pixels_of_table(read_table(folder / "Skin_NonSkin.txt.gz"), "skin", 1)
    colours, rows = pixels.groupby(list("RGB")).ngroup(), []
    for train, test in list(GroupKFold(5, shuffle=True, random_state=0).split(pixels, groups=colours))[:folds]:
        for name, model in (("naive", NaiveBayes()), ("semi-naive", SemiNaiveBayes())):
            skin.fit_skin(pixels.iloc[train], model)
            own = pixels.iloc[test]
            accuracy = model.score(skin.colour_attributes(own[list("RGB")]), own["skin"], own["pixels"])
            rows.append((name, accuracy, len(model.network_.get_children("skin"))))
    table = pd.DataFrame(rows, columns=["model", "accuracy", "most nodes"])
    return table.groupby("model").agg({"accuracy": "mean", "most nodes": "max"})


def photograph():
    """Twelve megapixels, with a sensor's noise."""
    large = transform.resize(data.astronaut(), (3000, 4000), preserve_range=True)
    return (large + np.random.default_rng(0).normal(0, 4, large.shape)).clip(0, 255).astype(np.uint8)


def photograph_seconds(folder):
    model = skin.fit_skin(skin.pixels_of_table(read_table(folder / "Skin_NonSkin.txt.gz"), "skin", 1))
    image = photograph()
    return min(repeat(lambda: skin.overlay(image, skin.skin_mask(model, image)), number=1, repeat=3))


def plate_scores(folder, shown=400, stars=225):
    """A plate of galaxies that the model did not learn from."""
    table = pd.read_csv(folder / "labels.csv").dropna(subset="hubble").sample(frac=1, random_state=1)
    images, labels = galaxies.read_cut_outs(folder / "efigi_88px.zip", table["file"].tolist()), table["hubble"].values
    model = galaxies.fit_galaxies([galaxies.measure_all(images[shown:])], labels[shown:])
    plate, centres, points = field(images[:shown], stars)
    catalogue, found = galaxies.classify_plate(model, plate), {}
    for kind, places, within in (("star", points, 1.5), ("galaxy", centres, 8)):
        distances, nearest = KDTree(catalogue[["x", "y"]]).query(places)
        found[f"{kind} found"] = np.mean((distances < within) & (catalogue["kind"].iloc[nearest] == kind))
    found["accuracy on the plate"] = np.mean(catalogue["class"].iloc[nearest] == labels[:shown])
    found["accuracy as cut-outs"] = np.mean(
        galaxies.classify_cut_outs(model, images[:shown])["class"] == labels[:shown]
    )
    return pd.Series(found)


if __name__ == "__main__":
    root = Path(os.environ["PGMC_DATA"])
    print(skin_scores(root / "skin").round(4), f"12 megapixels: {photograph_seconds(root / 'skin'):.2f} s", sep="\n")
    print(plate_scores(root / "galaxies").round(3).to_string())

import numpy as np
import pandas as pd
import pytest
from skimage import color

from pgm_classifiers import NaiveBayes, load
from pgm_classifiers.applications import skin
from pgm_classifiers.applications.images import read_image, save_image
from tests.benchmarks.applications import skin_scores
from tests.command_line import pgmc
from tests.real_data import data_path


def scene(seed):
    """A reddish patch among bluish pixels, and its mask."""
    rng, mask = np.random.default_rng(seed), np.zeros((30, 40), bool)
    mask[5:20, 10:30] = True
    return (np.where(mask[..., None], [200, 140, 110], [70, 110, 160]) + rng.integers(-25, 26, (30, 40, 3))).astype(
        np.uint8
    ), mask


@pytest.fixture(scope="module")
def model():
    return skin.fit_skin(skin.pixels_of_images([scene(0), scene(1)]))


def test_attributes_are_scikit_images():
    rng = np.random.default_rng(0)
    rgb = np.vstack([rng.integers(0, 256, (3000, 3)), rng.choice([0, 7, 255], (200, 3))]).astype(np.uint8)
    expected = np.hstack([rgb, color.rgb2hsv(rgb), color.rgb2yiq(rgb)])
    np.testing.assert_allclose(skin.colour_attributes(rgb), expected, atol=1e-7)


def test_the_mask_is_the_prediction_for_each_pixel(model):
    image = np.random.default_rng(0).integers(0, 256, (50, 60, 3), np.uint8)
    shares = model.predict_proba(skin.colour_attributes(image.reshape(-1, 3)))[:, 1].reshape(50, 60)
    assert (skin.skin_mask(model, image, 0.3) == (shares > 0.3)).all()
    assert 0 < (shares > 0.3).mean() < 1


def test_other_depths_and_clear_pixels(model):
    image, mask = scene(2)
    for same in (image, image / 255, image.astype(np.uint16) * 257):
        assert (skin.skin_mask(model, same) == mask).all()
    assert not skin.skin_mask(model, np.dstack([image, ~mask * np.uint8(255)])).any()
    with pytest.warns(UserWarning, match="grey"):
        skin.skin_mask(model, image[..., 0])


def test_a_table_and_any_kind_of_mask_count_the_same_pixels():
    image, mask = scene(0)
    table = pd.DataFrame(image.reshape(-1, 3), columns=["Red", "g", "B"]).assign(kind=np.where(mask.ravel(), 1, 2))
    expected = skin.pixels_of_table(table, "kind", "1")
    assert expected.groupby("skin")["pixels"].sum().tolist() == [900, 300]
    navy, clear = mask[..., None] * np.uint8([0, 0, 90]), mask[..., None] * np.uint8([0, 0, 0, 255])
    lights = [(marks, False) for marks in (mask, mask.astype(np.uint16), navy, clear)]
    for marks, dark in [*lights, (~mask * np.uint8(255), True)]:
        pd.testing.assert_frame_equal(skin.pixels_of_images([(image, marks)], dark), expected)


def test_bad_input_is_named(golf):
    with pytest.raises(ValueError, match="Pixel 2"):
        skin.colour_attributes([[0, 0, 0], [0, 256, 0]])
    with pytest.raises(ValueError, match="40 x 30, and its mask 4 x 3"):
        skin.pixels_of_images([(scene(0)[0], np.zeros((3, 4)))])
    with pytest.raises(ValueError, match="not a skin model"):
        skin.skin_mask(NaiveBayes().fit(*golf), scene(0)[0])


def test_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, end, picture in zip(("photos", "masks"), ("", "_mask"), scene(0), strict=True):
        (tmp_path / folder).mkdir()
        save_image(picture, f"{folder}/a{end}.png")
    pgmc("skin fit photos --masks masks --out skin.pgmc --history steps.svg")
    assert len(load("skin.pgmc").history_) > 1
    image, mask = scene(3)
    save_image(image, "new.png")
    assert "25.0%" in pgmc("skin detect skin.pgmc new.png --overlay over.png").output
    assert (read_image("new-skin.png")[..., 0] == mask * 255).all()
    assert ((read_image("over.png") == image).all(axis=2) == mask).all()
    pgmc("skin detect skin.pgmc new.png --mask new.png", code=1)
    assert "two outputs" in pgmc("skin detect skin.pgmc new.png --mask o.png --overlay ./o.png", code=1).output
    save_image(scene(0)[1], "photos/a-mask.png")
    assert "1,200 pixels" in pgmc("skin fit photos --masks photos --out skin.pgmc").output
    (tmp_path / "photos/a-mask.png").unlink()
    save_image(image, "photos/b.png")
    assert "b.png has no mask" in pgmc("skin fit photos --masks masks --out skin.pgmc", code=1).output


def test_the_search_beats_naive_bayes_on_unseen_colours():
    scores = skin_scores(data_path("skin"), 1)
    assert scores.loc["semi-naive", "accuracy"] > max(0.995, scores.loc["naive", "accuracy"])
    assert scores.loc["semi-naive", "most nodes"] <= 4

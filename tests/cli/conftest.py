import pytest


@pytest.fixture(autouse=True)
def folder(golf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    golf[0].assign(play=golf[1]).to_csv("golf.csv", index=False)

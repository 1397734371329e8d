import errno
import signal
import zipfile

import pytest

from pgm_classifiers import load
from tests.stress.kinds import FILES

every = pytest.mark.parametrize("kind", FILES)


@pytest.fixture
def earlier(tmp_path):
    """A model file that must be just as it was, and alone in its folder, after the test."""
    path, content = tmp_path / "m.pgmc", FILES["naive"].read_bytes()
    path.write_bytes(content)
    yield path
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: content}


@every
def test_a_full_disk(kind, earlier):
    resource, model = pytest.importorskip("resource"), load(FILES[kind])
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, 100, FILES[kind].stat().st_size - 100):
        with pytest.raises(OSError, match="m.pgmc") as failure:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
            try:
                model.save(earlier)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert failure.value.errno == errno.EFBIG


@every
def test_ctrl_c_half_way(kind, earlier, monkeypatch):
    model, write = load(FILES[kind]), zipfile.ZipFile.writestr

    def interrupted(*arguments, **options):
        write(*arguments, **options)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(zipfile.ZipFile, "writestr", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        with pytest.raises(KeyboardInterrupt):
            model.save(earlier)
    finally:
        signal.signal(signal.SIGINT, before)

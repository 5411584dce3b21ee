import pytest

from ilpboost import DataError, read_dataset


@pytest.fixture
def read(tmp_path):
    """Read text as a file of that name."""

    def read(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_dataset(tmp_path / name, **options)

    return read


@pytest.fixture
def refusal(read):
    """The message with which text is refused."""

    def refusal(*arguments, **options):
        with pytest.raises(DataError) as caught:
            read(*arguments, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal

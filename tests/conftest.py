import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from pgm_classifiers import load_example

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def golf():
    return load_example("golf")


@pytest.fixture
def day():
    return pd.DataFrame([{"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}])


@pytest.fixture
def mixed():
    """Every kind of column, with dependent attributes and gaps."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    hidden = rng.normal(size=300)
    X = pd.DataFrame(
        {
            "text": np.array(["a", "b", "c", "d"])[(y + (hidden > 0) + (rng.random(300) < 0.2)) % 4],
            "category": pd.Categorical(np.where(hidden + y > 1, "high", "low"), ["low", "high", "unused"]),
            "flag": pd.array(rng.random(300) < 0.2 + 0.3 * y, "boolean"),
            "count": pd.array(rng.binomial(3, 0.2 + 0.2 * y), "Int64"),
            "real": y + hidden + rng.normal(size=300) / 3,
        }
    )
    return X.mask(rng.random(X.shape) < 0.08), pd.Series(np.array(["x", "y", "z"])[y], name="kind")

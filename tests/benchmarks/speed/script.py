"""What a user of pandas and scikit-learn would write in place of ``pgmc fit`` and ``pgmc predict``.

python script.py fit DATA MODEL, or python script.py predict DATA MODEL
"""

import pickle
import sys
from pathlib import Path

import pandas as pd

command, table, saved = sys.argv[1], pd.read_csv(sys.argv[2]), Path(sys.argv[3])
y = table.pop("y")
if command == "fit":
    from sklearn.naive_bayes import CategoricalNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

    encoders = {"i": [], "f": [KBinsDiscretizer(10, encode="ordinal")]}.get(table["x0"].dtype.kind, [OrdinalEncoder()])
    saved.write_bytes(pickle.dumps(make_pipeline(*encoders, CategoricalNB()).fit(table, y)))
else:
    pd.DataFrame({"y": pickle.loads(saved.read_bytes()).predict(table)}).to_csv(sys.stdout, index=False)

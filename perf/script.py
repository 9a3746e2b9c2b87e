"""The alternative to bq-assets: the four metrics in vectorised pandas and SciPy. Prints them as JSON."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

root = Path(sys.argv[1])
rows = pd.read_parquet(root / "drops")
models = pd.read_csv(root / "models.csv")
domain = pd.read_csv(root / "benchmarks.csv").set_index("benchmark").domain
pairs = models.merge(models, on="family").query("params_b_x < params_b_y")

scores, cad = {}, {}
for name, own in rows.groupby("benchmark"):
    matrix = own.groupby(["model", "item"]).score.mean().unstack()
    scores[name] = matrix.mean(axis=1)
    lead = matrix.reindex(pairs.model_x).to_numpy() - matrix.reindex(pairs.model_y).to_numpy()
    cad[name] = np.exp(-12 * np.nanmean(np.maximum(lead, 0)))
table = pd.DataFrame(scores).round(12)

quality = []
for name, column in table.items():
    values = column.dropna().to_numpy()
    apart = (np.abs(values[:, None] - values) > 0.02 + 1e-9).sum() / (len(values) * (len(values) - 1))
    ds = values.std() / values.mean() * np.sqrt(apart)
    peers = [peer for peer in table if peer != name and domain[peer] == domain[name]]
    taus = [kendalltau(column, table[peer], nan_policy="omit").statistic for peer in peers]
    cbrc = np.mean(taus) if taus else np.nan
    bqs = 0.3 * (cbrc + 1) / 2 + 0.3 * ds + 0.4 * cad[name]
    quality.append({"benchmark": name, "cbrc": cbrc, "ds": ds, "cad": cad[name], "bqs": bqs})
print(pd.DataFrame(quality).to_json(orient="records", double_precision=15))

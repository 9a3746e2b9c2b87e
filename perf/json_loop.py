"""What a user would write in place of bq-assets for lm-eval's logs: `python perf/json_loop.py DROPS`."""

import json
import sys
from collections import defaultdict
from pathlib import Path


def main(drops: Path):
    rows = []
    for path in sorted(drops.rglob("samples_*.jsonl")):
        model, task = path.parent.name, path.stem.removeprefix("samples_").rpartition("_")[0]
        with path.open(encoding="utf-8") as file:
            for line in file:
                record = json.loads(line)
                rows.append((model, task, record["doc_id"], record["acc"]))
    scores = defaultdict(list)
    for model, _, _, score in rows:
        scores[model].append(score)
    for model, own in scores.items():
        print(f"{model} {sum(own) / len(own):.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""How the distances of the catalogue's groups from acute kidney injury vary over five seeds.

python -m benchmarks.group_stability
"""

import numpy as np
import pandas as pd

import wardgraph
from benchmarks.bench import scratch_graph


def main() -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        for triples in ("ontology", "paper"):
            reports = [wardgraph.embed_transe(graph, triples=triples, seed=seed) for seed in range(5)]
            distances = pd.concat([report.groups.set_index("group")["distance"] for report in reports], axis=1)
            correlations = np.corrcoef(distances.T)[np.triu_indices(5, 1)]
            print(
                f"{triples}: correlation between seeds: mean {correlations.mean():.3f}, least {correlations.min():.3f}"
            )
            print(distances.agg(["mean", "std"], axis=1).sort_values("mean").round(3).to_string())
            print(pd.DataFrame(report.quality for report in reports).mean().round(4).to_dict())


if __name__ == "__main__":
    main()

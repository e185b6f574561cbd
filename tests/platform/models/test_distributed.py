import subprocess
import sys

import numpy as np
import safetensors.numpy

import wardgraph
from wardgraph.registry import read_model

# Dropout draws by process. Batches of 63 do not halve, and the ablation has a weight that gets no gradient.
SETTINGS = {"epochs": 1, "members": 1, "dropout": 0, "batch_size": 63}
KINDS = ("kgdal-time-only", "hgm")
SCRIPT = f"""
import sys, wardgraph
from wardgraph.cli import main
from wardgraph.models import distributed
seen, forward = [], distributed._forward
def watched(network, *inputs):
    with network.register_forward_pre_hook(lambda _, own: seen.append(len(own[0]) / len(inputs[0]))):
        return forward(network, *inputs)
distributed._forward = watched
with wardgraph.connect() as graph:
    wardgraph.train(graph, "{KINDS[0]}", "ward", "two-{KINDS[0]}", "hospital-48h", settings={SETTINGS})
assert 0.4 < min(seen) and max(seen) < 0.6, seen
main()
"""


def test_two_processes_each_run_half_of_a_batch_and_reach_the_weights_of_one(untrained, tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    options = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    train = ["train", "hgm", "--dataset", "ward", "--task", "hospital-48h", "--name", "two-hgm", *options]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    job = [*torchrun, "--nproc-per-node", "2", tmp_path / "job.py", *train]
    result = subprocess.run(job, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("model: two-hgm\nkind") == 1
    for kind in KINDS:
        wardgraph.train(untrained, kind, "ward", f"one-{kind}", "hospital-48h", settings=SETTINGS)
        one, two = (safetensors.numpy.load(read_model(untrained, f"{n}-{kind}").model.save()) for n in ("one", "two"))
        for name in one.keys() - {"header", "cutoffs"}:
            np.testing.assert_allclose(two[name], one[name], atol=1e-4, err_msg=f"{kind} {name}")

"""Run the shell blocks of docs/tutorials.md in full, each job in a new home: `python -m tests.tutorials DATA`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def scripts():
    tutorials = (DOCS / "tutorials.md").read_text(encoding="utf-8").split("\n## ")[1:]
    return ["".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL)) for tutorial in tutorials]


def run(script, data, folder, environment, **options):
    environment = environment | {"DATA": str(data), "EXAMPLES": str(DOCS / "examples")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    return subprocess.run(["bash", "-euxo", "pipefail", "-c", script], cwd=folder, env=environment, **options)


if __name__ == "__main__":
    for script in scripts():
        with tempfile.TemporaryDirectory(prefix="wardgraph tutorial ") as home:
            own = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
            script = f"trap 'wardgraph db stop' EXIT\n{script}"
            run(script, Path(sys.argv[1]).resolve(), home, own | {"WARDGRAPH_HOME": home}, check=True)

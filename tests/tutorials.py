"""Run the shell blocks of docs/tutorials.md: `python -m tests.tutorials DATA_FOLDER`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def main(data):
    for tutorial in (DOCS / "tutorials.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        script = "trap 'wardgraph db stop' EXIT\n" + "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL))
        with tempfile.TemporaryDirectory(prefix="wardgraph tutorial ") as folder:
            environment = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
            environment |= {"DATA": str(data), "EXAMPLES": str(DOCS / "examples"), "WARDGRAPH_HOME": folder}
            environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
            subprocess.run(["bash", "-euxo", "pipefail", "-c", script], cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

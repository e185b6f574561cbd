"""Neo4j's own Browser on the private server, with files that dress it for this graph."""

import webbrowser
import zipfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from wardgraph.connection import connect, private_server
from wardgraph.files import drafted
from wardgraph_cypher.labels import LABELS
from wardgraph_cypher.questions import library

_GUIDE = """\
// start here
// 1. This draws an open stay. Double-click a node to expand it.
// 2. Some favourites need a parameter. Set it first, on a line of its own:  :param stay => 'demo/SIM-000001'
// 3. A stay's id is dataset/source id. `wardgraph query` lists the questions with their parameters.
// 4. This login can write. Avoid expanding a Model, Feature or Outcome: they have very many neighbours.
MATCH (s:Stay) WITH s ORDER BY s:Open DESC LIMIT 1
MATCH path = (s)-[:HAD_STAY|LATEST_RISK|HAS_PHENOTYPE|IN_UNIT]-()
RETURN path LIMIT 50
"""


@dataclass(frozen=True)
class Browser:
    address: str
    user: str | None
    password_file: Path | None
    style_sheet: Path
    favourites: Path
    steps: str = (
        "Log in with the password in that file. Drag the style sheet and the favourites onto the page, "
        "then run the favourite 'start here'."
    )


def browser(launch: bool = True) -> Browser:
    server = private_server()
    connect().close()
    status, folder = server.status(), server.home / "browser"
    folder.mkdir(exist_ok=True)
    with drafted(folder / "wardgraph.grass") as draft:
        draft.write_text(style_sheet(), encoding="utf-8")
    with drafted(folder / "favourites.zip") as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("Wardgraph/start here.cypher", _GUIDE)
        for name, question in library().items():
            archive.writestr(f"Wardgraph/{name}.cypher", question.for_pasting())
    login = str(status.uri).replace("//", f"//{status.user}@")
    address = f"{status.browser}?{urlencode({'dbms': login, 'db': 'neo4j'}, safe=':/@')}"
    if launch:
        webbrowser.open(address)
    return Browser(address, status.user, status.password_file, folder / "wardgraph.grass", folder / "favourites.zip")


def style_sheet() -> str:
    rules = [
        "node {\n  border-width: 1px;\n  font-size: 10px;\n}\n",
        "relationship {\n  color: #a5abb6;\n  shaft-width: 1px;\n  font-size: 8px;\n  padding: 3px;\n"
        '  text-color-external: #000000;\n  text-color-internal: #ffffff;\n  caption: "<type>";\n}\n',
    ]
    for name, label in LABELS.items():
        is_pale = sum(bytes.fromhex(label.colour[1:])) > 450
        rules.append(
            f"node.{name} {{\n  color: {label.colour};\n  border-color: {label.colour};\n"
            f"  text-color-internal: {'#1c2733' if is_pale else '#ffffff'};\n  diameter: {label.diameter}px;\n"
            f'  caption: "{{{label.caption}}}";\n}}\n'
        )
    return "".join(rules)

"""The tutorials as written, shortened: a small HPO, one epoch of one member, and one day of replay."""

import os

import pytest

from tests import tutorials

SHORTENED = """
wardgraph() {
    case "$1 $2" in
        "load hpo") set -- "$@" "$SMALL_HPO" ;;
        train* | compare*) set -- "$@" --set epochs=1 --set members=1 ;;
        replay*) set -- "$@" --until 2000-01-02T00:00 ;;
    esac
    command wardgraph "$@"
}
"""
RESULTS = [("Hyperkalemia", []), ("auroc", ["paper.html", "roc.png", "rolling.html"]), ("ward/", ["trajectory.png"])]


@pytest.mark.parametrize("number", range(len(tutorials.scripts())))
def test_a_tutorial_runs_to_its_result(number, empty, small_hpo, real_data, tmp_path):
    script, environment = SHORTENED + tutorials.scripts()[number], os.environ | {"SMALL_HPO": str(small_hpo)}
    result = tutorials.run(script, real_data.resolve(), tmp_path, environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    printed, files = RESULTS[number]
    assert printed in result.stdout and all((tmp_path / name).stat().st_size > 5_000 for name in files)

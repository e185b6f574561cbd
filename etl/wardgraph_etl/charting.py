"""What is known of how the published databases chart, from `data/charting.toml`."""

from pathlib import Path

from wardgraph_etl.settings_file import read_toml

CHARTING = read_toml(Path(__file__).parent / "data" / "charting.toml")

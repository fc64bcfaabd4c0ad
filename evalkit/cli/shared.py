"""Options that several commands take."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
config_option = click.option("--config", type=PATH, default="evalkit.yaml", show_default=True, help="The config file.")
out_option = click.option("--out", type=PATH, default="evalkit-out", show_default=True, help="The run's folder.")

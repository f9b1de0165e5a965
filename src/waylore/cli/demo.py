"""`waylore demo`."""

import json
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from waylore.cli.options import AsJson
from waylore.cli.output import say, warn
from waylore.errors import InputError

_DEFAULT_PORT = 8000


def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write the report and its tables.")
    ] = Path("waylore-demo"),
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Your own map, in place of downtown Denver.")
    ] = None,
    elevation: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A raster of heights for your map. May be repeated."),
    ] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the web page on a demo fleet instead.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"The port for --serve. [default: {_DEFAULT_PORT}]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Let a simulated fleet learn a real town, and write a report."""
    if elevation and map_file is None:
        raise InputError("--elevation belongs to a map of your own; give that with --map.")
    if port is not None and not serve:
        raise InputError("--port is for the web page; add --serve.")
    if serve:
        from waylore.cli.serve_demo import serve_demo
        from waylore.roads.read import read_network

        serve_demo(
            read_network(map_file or "demo", elevation=elevation or ()),
            _DEFAULT_PORT if port is None else port,
        )
        return

    from waylore.cli.simulation_output import print_summary, progress_bar
    from waylore.experiments.demo import NOTICE, TRIPS, WORDING, plan_demo, write_demo
    from waylore.experiments.report.summary import summarise
    from waylore.experiments.runner import gather, writing

    experiment = plan_demo(map_file, elevation or ())
    for warning in experiment.inputs.warnings():
        warn(warning)
    with writing(out), progress_bar("Driving") as progress:
        results = gather(experiment, None, progress=progress)
        report = write_demo(results, out)
    if as_json:
        print(json.dumps({"report": str(report), "simulated": True, "results": results.summary()}, indent=2))
    else:
        say(f"{experiment.title} in {TRIPS:,} simulated trips.")
        print()
        print_summary(summarise(results, WORDING))
        print(f"\n{textwrap.fill(NOTICE, 80)}")
        say(f"Report: {report}")

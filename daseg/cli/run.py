"""Commands that train, adapt and score."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from daseg.cli import options

if TYPE_CHECKING:
    from daseg.study.experiment_file import ExperimentFile
    from daseg.study.plan import Plan
    from daseg.study.runner import Runner
    from daseg.workspace.records import Cell
    from daseg.workspace.store import Store

_RULES = "consensus (the default), agreement, confidence, entropy or source-validation"


def run(
    arch: Annotated[str | None, Option(help="Comma list. Default: wnet.")] = None,
    method: Annotated[
        str | None, Option(help="Comma list of names, or of a table's labels; chain them with +. Default: source-only.")
    ] = None,
    source: Annotated[
        str | None, Option(help="Comma list of sets, folders or manifests, trained on together. Default: drive.")
    ] = None,
    targets: Annotated[str | None, Option(help="Comma list of the same, or all (the default).")] = None,
    seeds: options.Seeds = None,
    recipe: options.Recipe = None,
    protocol: options.Protocol = None,
    settings: options.Set = None,
    weights: Annotated[str | None, Option(help="Start from a bundled model, a daseg file or an lwnet .pth.")] = None,
    region: Annotated[Path | None, Option(help="A folder of masks, named as the images: score only there.")] = None,
    controls: Annotated[bool, Option("--controls", help="Add the control rows, as `daseg compare` does.")] = False,
    sweep: Annotated[
        list[str] | None,
        Option(help="method.field=a,b,c; repeat it for a grid. One setting is selected for each target."),
    ] = None,
    select: Annotated[str | None, Option(help=f"How a sweep selects, without the target's labels: {_RULES}.")] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="Score each target's test split, and adapt on its other images.")
    ] = False,
    shots: Annotated[
        str | None,
        Option(help="Labelled target images to grant, such as 3 or 0,1,3. Adds finetune if no method uses them."),
    ] = None,
    design: Annotated[
        str | None, Option(help="matrix: every source to every target. leave-one-out: all sets but one to that one.")
    ] = None,
    no_own: Annotated[
        bool, Option("--no-own", help="Skip the source's own test split, unless --targets names it.")
    ] = False,
    measures: Annotated[str | None, Option(help="Comma list of measures to add, also to finished cells.")] = None,
    save_predictions: Annotated[Path | None, Option(help="Write each cell's maps under this folder.")] = None,
    config: Annotated[Path | None, Option(help="A TOML experiment file. Options given here override it.")] = None,
    data: options.Data = None,
    workspace: options.Workspace = None,
    device: options.Device = "auto",
    workers: options.Workers = 1,
    scheduler: options.Scheduler = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Train on a source, adapt to each target, and score."""
    from daseg.study.experiment_file import ExperimentFile
    from daseg.study.request import merged_request
    from daseg.study.runner import Runner

    given = _given(arch=arch, method=method, source=source, targets=targets, seeds=seeds, recipe=recipe)
    given |= _given(protocol=protocol, set=settings, weights=weights, region=region, controls=controls or None)
    given |= _given(sweep=sweep, select=select, held_out=held_out or None, shots=shots, design=design)
    given |= _given(own=False if no_own else None, measures=measures, save_predictions=save_predictions)
    experiment = ExperimentFile.read(config, given) if config else ExperimentFile(run=(merged_request(given),))
    runner = Runner.open(data, workspace, device, workers, scheduler)
    plans = [runner.plan(request) for request in experiment.run]
    if dry_run:
        return _show_jobs(runner, plans, as_json)
    return _run_and_show(runner, plans, experiment, as_json, each_run=True)


def reproduce(
    table: Annotated[str | None, Argument(help="A table's name. Without one, they are listed.")] = None,
    recipe: options.Recipe = None,
    seeds: options.Seeds = None,
    settings: options.Set = None,
    data: options.Data = None,
    workspace: options.Workspace = None,
    device: options.Device = "auto",
    workers: options.Workers = 1,
    scheduler: options.Scheduler = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Run one of the papers' tables, and print ours beside it."""
    from daseg.core.progress import say
    from daseg.reports.notation import duration
    from daseg.reports.table import Table
    from daseg.study.experiment_file import ExperimentFile
    from daseg.study.papers import plan_present, table_file, table_files
    from daseg.study.runner import Runner

    if table is None:
        rows = [[name, ExperimentFile.read(path).title] for name, path in table_files().items()]
        return Table("Run one with `daseg reproduce NAME`", ["name", "table"], rows, text_columns=2).show()
    experiment = ExperimentFile.read(table_file(table), _given(recipe=recipe, seeds=seeds, set=settings))
    runner = Runner.open(data, workspace, device, workers, scheduler)
    plans = plan_present(runner, experiment)
    say(f"Estimated time: about {duration(runner.estimate(plans))}, one job at a time on this machine.")
    if dry_run:
        return _show_jobs(runner, plans, as_json)
    return _run_and_show(runner, plans, experiment, as_json, each_run=False)


def demo(
    workspace: Annotated[Path | None, Option(help="Default: `demo` in daseg's user folder.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run the whole pipeline on generated phantoms, with no download."""
    from daseg.cli.demo import NOTICE, prepare_demo
    from daseg.core.places import home
    from daseg.core.progress import say
    from daseg.reports.page import write_report
    from daseg.reports.run_table import run_tables
    from daseg.study.revisit import revisit
    from daseg.workspace.store import Store

    runner, plan = prepare_demo(Store(workspace or home() / "demo"))
    cells = runner.run(plan)
    if as_json:
        print(json.dumps([cell.flat() | {"synthetic": True} for cell in cells], indent=1))
        say(NOTICE)
    for table in [] if as_json else run_tables(cells, plan.targets_wanted):
        table.notes.append(NOTICE)
        table.show()
    exit_if_failed(cells)
    say(f"MLflow: daseg ui --workspace {runner.store.root}")
    say(f"Report: {write_report(cells, runner.store, runner.store.root / 'report.html', revisit, NOTICE)}")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _show_jobs(runner: Runner, plans: Sequence[Plan], as_json: bool) -> None:
    jobs = runner.job_states(plans)
    if as_json:
        print(json.dumps([{"job": label, "state": state} for label, state in jobs], indent=1))
        return
    print("\n".join(f"{state:<10} {label}" for label, state in jobs))
    print(f"{len(jobs)} jobs: {sum(state == 'to run' for _, state in jobs)} to run.")


def _run_and_show(
    runner: Runner, plans: Sequence[Plan], experiment: ExperimentFile, as_json: bool, each_run: bool
) -> None:
    from daseg.reports.run_table import run_tables
    from daseg.study.papers import published_figures

    results = [runner.run(plan) for plan in plans]
    cells = [*{cell.key: cell for result in results for cell in result}.values()]
    if as_json:
        print(json.dumps([cell.flat() for cell in cells], indent=1))
    else:
        for plan, result in zip(plans, results, strict=True) if each_run else ():
            for table in run_tables(result, plan.targets_wanted, [*experiment.published, *published_figures()]):
                table.show()
        _show_paper_tables(experiment, plans, cells, runner.store)
    exit_if_failed(cells)


def _show_paper_tables(experiment: ExperimentFile, plans: Sequence[Plan], cells: Sequence[Cell], store: Store) -> None:
    """What an experiment file asks for beyond each run's own table."""
    from daseg.reports.paper_tables import beside_published, bootstrap_table, sizes_table

    if experiment.published:
        beside_published(experiment.published, cells, experiment.title, experiment.note).show()
    if experiment.bootstrap:
        bootstrap_table(*experiment.bootstrap, cells, store).show()
    if experiment.sizes:
        models = {job.study.architecture.label: job.parent.key for plan in plans for job in plan.cells}
        sizes_table(models, store).show()


def exit_if_failed(cells: Sequence[Cell]) -> None:
    from daseg.core.progress import say

    if failed := [cell for cell in cells if cell.error]:
        say(f"Error: {len(failed)} of {len(cells)} cells failed. The first: {failed[0].error}")
        raise Exit(1)

"""The tables that an experiment file can ask for: ours beside the published, a bootstrap test, and sizes."""

from collections.abc import Sequence

from daseg.analysis.statistics import half_interval, pixel_bootstrap
from daseg.analysis.trials import Trial, grids
from daseg.evaluation.protocols import PROTOCOLS
from daseg.reports.run_table import mean_of
from daseg.reports.table import MISSING, Table, measure_name, percent
from daseg.study.experiment_file import Config, Published
from daseg.study.plan import Plan
from daseg.workspace.records import BASELINE, Cell
from daseg.workspace.store import MODEL_FILE, Store


def _trials(cells: Sequence[Cell], figure: Published) -> list[Trial]:
    return [
        trial
        for grid in grids(cells)
        if (grid.study.architecture.name, grid.study.source) == (figure.arch, figure.source)
        if figure.protocol in (None, grid.study.protocol) and not grid.study.region
        for trial in grid.at(figure.method, figure.target).values()
    ]


def beside_published(config: Config, cells: Sequence[Cell]) -> Table:
    header = ["architecture", "method", "source", "target", "recipe", "measure", "ours", "published", "gap"]
    table = Table(
        config.title or "Beside the published figures", header, notes=[config.note] * bool(config.note), text_columns=6
    )
    for figure in config.published:
        trials = _trials(cells, figure)
        recipe = trials[0].first.study.recipe.label if trials else "not run"
        for measure, published in figure.scores.items():
            values = [trial.score(measure) for trial in trials]
            ours = mean_of(values)
            interval = None if ours is None else half_interval([value or 0 for value in values])
            text = percent(ours) + (f" ±{percent(interval)}" if interval is not None else "")
            gap = MISSING if ours is None else percent(ours - published / 100, signed=True)
            row = [figure.arch, figure.method, figure.source, figure.target, recipe, measure_name(measure)]
            table.rows.append([*row, text, f"{published:.2f}", gap])
    return table


def bootstrap_table(first: str, second: str, cells: Sequence[Cell], store: Store) -> Table:
    table = Table(f"{first} against {second}", ["set", "seed", "ΔAUC", "p", "ΔDice", "p"])
    table.notes = ["p: the share of 100 resamplings of the pixels, within each class, in which the first is no better."]
    scored = {
        (cell.study.architecture.name, cell.study.source, cell.target, cell.seed): cell
        for cell in cells
        if cell.method == BASELINE and cell.images and PROTOCOLS[cell.study.protocol].classes == 1
    }
    for (architecture, *rest), cell in scored.items():
        if architecture == first and (rival := scored.get((second, *rest))):  # type: ignore[arg-type]
            ours, theirs = ((Trial([each]).pooled(store), each.threshold or 0.5) for each in (cell, rival))
            numbers = [
                text for gap, p in pixel_bootstrap(ours, theirs).values() for text in (percent(gap, True), f"{p:.2f}")
            ]
            table.rows.append([cell.target, str(cell.seed), *numbers])
    return table


def sizes_table(plans: Sequence[Plan], store: Store) -> Table:
    table = Table("Sizes", ["architecture", "parameters", "file"])
    for name, job in {cell.study.architecture.label: cell.parent for plan in plans for cell in plan.cells}.items():
        if record := store.model_record(job.key):
            size = (store.folder("models", job.key) / MODEL_FILE).stat().st_size
            table.rows.append([name, f"{record.parameters:,}", f"{size / 1e3:,.0f} kB"])
    return table


def config_tables(config: Config, plans: Sequence[Plan], cells: Sequence[Cell], store: Store) -> list[Table]:
    """What an experiment file asks for beyond each run's own table."""
    tables = [beside_published(config, cells)] if config.published else []
    tables += [bootstrap_table(*config.bootstrap, cells, store)] if config.bootstrap else []
    return tables + ([sizes_table(plans, store)] if config.sizes else [])

"""`daseg data`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from daseg.cli import options
from daseg.core.errors import DasegError
from daseg.datasets.catalog import Catalog, MissingData, how_to_get

app = Typer(help="Find, fetch, register and check data sets.", no_args_is_help=True)


@app.command("list", cls=options.Command)
def list_sets(data: options.Data = None) -> None:
    """Show which sets are here, and how to get the rest."""
    catalog = Catalog(data)
    width = max(map(len, catalog.names()))
    for name in catalog.names():
        try:
            found = catalog.find(name)
            labelled = sum(bool(record.labels) for record in found.records)
            state = f"present  {len(found.records)} images, {labelled} labelled, in {found.root}"
        except MissingData:
            state = f"missing  {how_to_get(name, catalog.dataset(name))}"
        except DasegError as error:
            state = f"broken   {error}"
        print(f"{name:<{width}}  {state}")


@app.command(cls=options.Command)
def add(
    name: str,
    path: Annotated[Path | None, Argument(help="A known set's folder; or your own folder or manifest.")] = None,
    images: Annotated[Path | None, Option(help="A folder of photographs.")] = None,
    labels: Annotated[Path | None, Option(help="Their vessel labels.")] = None,
    masks: Annotated[Path | None, Option(help="Their FOV masks.")] = None,
    manifest: Annotated[Path | None, Option(help="A CSV or .xlsx file with the columns image, label and mask.")] = None,
    task: Annotated[str, Option(help="vessels, artery-vein or octa.")] = "vessels",
) -> None:
    """Register where a set is, or make your own images a set."""
    from daseg.datasets.loading import refuse_labels_as_masks

    if path and manifest:
        raise DasegError("Give either PATH or --manifest.")
    found = Catalog().add(
        name, path or manifest, images=images, labels=labels, masks=masks, task=task, vet=refuse_labels_as_masks
    )
    print(f"{name}: {len(found.records)} images, {sum(bool(record.labels) for record in found.records)} labelled.")
    for fault in found.faults:
        print(f"  {fault}")


@app.command(cls=options.Command)
def remove(name: str) -> None:
    """Forget a registered set. Its files stay."""
    Catalog().remove(name)


@app.command(cls=options.Command)
def fetch(names: Annotated[list[str] | None, Argument(help="Default: every open set that is missing.")] = None) -> None:
    """Download open sets into daseg's user folder."""
    from daseg.datasets.fetch import fetch

    catalog, failed = Catalog(), False
    for name in names or [name for name in catalog.names() if catalog.is_fetchable(name)]:
        try:
            print(f"{name}: {catalog.find(name).root if catalog.has(name) else fetch(name, catalog)}")
        except DasegError as error:
            print(f"Error: {error}", file=sys.stderr)
            failed = True
    raise Exit(int(failed))


@app.command(cls=options.Command)
def check(
    names: Annotated[list[str] | None, Argument(help="Default: every set that is here.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A folder for the contact sheets.")] = None,
    data: options.Data = None,
    workspace: options.Workspace = None,
) -> None:
    """Report pairing and decoding faults, and draw a contact sheet."""
    from daseg.datasets.check import check_set
    from daseg.images.copies import Originals
    from daseg.workspace.store import Store

    catalog, store, faulty = Catalog(data), Store(workspace).create(), False
    sets = [catalog.find(name) for name in names or filter(catalog.has, catalog.names())]
    if not sets:
        raise DasegError("No data set is here. `daseg data list` says how to get them.")
    originals = Originals[Path]()
    for found in sets:
        sheet = (output or store.root / "sheets") / f"{found.name.replace(':', '-')}-sheet.png"
        findings = check_set(found, sheet, store.cache, originals)
        drawn = f" Contact sheet, with labels on the right halves: {findings.sheet}" if findings.sheet else ""
        print(f"{found.name}: {len(found.records)} images, {len(findings.faults)} faults.{drawn}")
        print("".join(f"  {line}\n" for line in findings.faults + findings.notes), end="")
        faulty |= bool(findings.faults)
    raise Exit(int(faulty))

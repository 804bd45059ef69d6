"""Arteries and veins: our model beside the published one, on DRIVE and its ring, and from DRIVE to HRF.

python -m benchmarks.artery_vein

`DASEG_REFERENCE` names a folder with `lwnet/big_wnet_drive_av/` and the ring masks, `drive-ring/`.
"""

import os
from pathlib import Path

import typer

from benchmarks.accuracy import record, run_named
from benchmarks.splits import catalog
from daseg.study.request import Request
from daseg.study.runner import Resources, Runner
from daseg.workspace.store import Store

OURS = Request(arch="big-wnet", source="drive-av", targets="drive-av")


def main(workers: int = 1) -> None:
    reference, runner = Path(os.environ["DASEG_REFERENCE"]), Runner(catalog(), Store(), Resources(workers=workers))
    published = OURS.replace(weights=reference / "lwnet/big_wnet_drive_av/model_checkpoint.pth")
    requests = [each.replace(region=ring) for each in (OURS, published) for ring in (None, reference / "drive-ring")]
    requests += [OURS.replace(targets="hrf-av", method="pseudolabel,auto"), published.replace(targets="hrf-av")]
    cells = [cell for each in requests for cell in run_named(runner, each)]
    record("artery-vein", "artery_vein", cells, runner.store)


if __name__ == "__main__":
    typer.run(main)

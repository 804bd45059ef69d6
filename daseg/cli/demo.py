"""The whole pipeline on generated phantoms: no download, no account."""

from daseg.datasets.catalog import Catalog
from daseg.datasets.phantoms import Camera, write_phantoms
from daseg.study.plan import Plan
from daseg.study.request import Request
from daseg.study.runner import Runner
from daseg.workspace.store import Store

NOTICE = "The data is synthetic: generated phantoms, not eyes. These scores say nothing about real photographs."
SOURCE = "phantom-source"
CAMERAS = {
    SOURCE: Camera(size=256, calibre=6, noise=0.02),
    "phantom-zoomed": Camera(size=384, calibre=24, noise=0.02, blur=2),
    "phantom-pale": Camera(size=256, calibre=6, colour=(0.55, 0.6, 0.5), contrast=0.12, noise=0.02, blur=1.1),
    "phantom-noisy": Camera(size=256, calibre=6, noise=0.07),
}
SETTINGS: dict[str, dict[str, float]] = {
    "fast": {"steps": 250, "patch": 64, "vessel_width": 3.2},
    "pseudolabel": {"steps": 50},
}
SWEEP = {"adabn": {"share": [0.0, 0.5, 1.0]}}


def prepare_demo(store: Store) -> tuple[Runner, Plan]:
    catalog = Catalog(store.create().root, isolated=True)
    for seed, (name, camera) in enumerate(CAMERAS.items()):
        catalog.add(name, write_phantoms(store.root / "phantoms" / name, 16 if name == SOURCE else 6, camera, seed))
    methods = ("pseudolabel", "rescale+adabn")
    request = Request(method=methods, source=(SOURCE,), targets=tuple(CAMERAS), set=SETTINGS, sweep=SWEEP)
    runner = Runner(catalog, store)
    return runner, runner.plan(request)

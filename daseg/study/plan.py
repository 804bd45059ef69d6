"""From a request to its jobs. Whatever can be refused without computing is refused here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from daseg.architectures.base import Network
from daseg.core.errors import DasegError
from daseg.core.hashing import make_key
from daseg.core.overrides import refuse_other_owners
from daseg.core.progress import say
from daseg.core.registry import ARCHITECTURES, METHODS
from daseg.core.tasks import TASKS, Task
from daseg.core.versions import RESULTS_VERSION
from daseg.datasets.catalog import Catalog, Found, MissingData
from daseg.evaluation.protocols import PROTOCOLS, choose_protocol
from daseg.inference.lwnet import is_checkpoint
from daseg.inference.model import Settings
from daseg.inference.weights import model_path, open_model
from daseg.methods.links import Link, check_chain
from daseg.study.components import architecture_of, configure, describe_options, link_of
from daseg.study.inputs import code_input, file_input
from daseg.study.jobs import CellJob, Job, ModelJob, TargetSet
from daseg.study.refusals import refuse_idle_options, refuse_unfit_side
from daseg.study.request import Request
from daseg.study.sets import Sets, base_name
from daseg.training.recipes import make_recipe
from daseg.workspace.ledger import History
from daseg.workspace.records import BASELINE, ORACLE, Component, Origin, Study
from daseg.workspace.store import Store

Chain = tuple[Component, ...]
CONTROLS = ("adabn", "source-extra")


@dataclass(frozen=True)
class Plan:
    request: Request
    cells: list[CellJob]
    targets_wanted: int
    """Other than the source's own, present or not."""
    data: Path | None
    inputs: list[History]

    def origin(self, job: Job) -> Origin:
        """The request that repeats one job."""
        model = job if isinstance(job, ModelJob) else job.parent
        names, sources = [method.name for method in job.methods], [source.name for source in model.sources]
        oracle = isinstance(job, CellJob) and job.oracle is not None
        owners = {job.study.architecture.name, job.study.recipe.name, "recipe", *names}
        request = self.request.replace(
            arch=job.study.architecture.name,
            method="+".join(names) or BASELINE,
            source=self.request.source if oracle else sources,
            targets=job.target.name if job.target else sources or self.request.targets,
            seeds=model.seed,
            weights=model.weights or self.request.weights,
            controls=oracle,
            set={owner: fields for owner, fields in self.request.set.items() if owner in owners},
        )
        return Origin(
            command=request.command(self.data),
            request=request.model_dump(mode="json"),
            data=str(self.data) if self.data else None,
        )


def make_plan(request: Request, catalog: Catalog, store: Store, precision: str) -> Plan:
    return _Planner(request, Sets(catalog, store.cache, request.region), precision).plan()


class _Planner:
    def __init__(self, request: Request, sets: Sets, precision: str) -> None:
        self.request, self.sets, self.precision = request, sets, precision
        for name in request.arch:
            ARCHITECTURES.load(name)
        self.chains = self._chains()
        self.weights = model_path(request.weights).resolve() if request.weights else None
        self.given: Settings | None = open_model(self.weights).settings if self.weights else None
        paths = {"weights": self.weights, "region": request.region}
        self.files = {name: file_input(path) for name, path in paths.items() if path}
        self.sources = self._sources()
        self.task = self._task()
        self.protocol = choose_protocol(request.protocol, self.task)

    def plan(self) -> Plan:
        studies = [self._study(name) for name in self._architectures()]
        self._check_overrides(studies)
        names = [source.name for source in self.sources]
        targets, wanted = self.sets.targets(self.request.targets, names, self.task)
        cells = [cell for study in studies for cell in self._cells(study, targets)]
        if not cells:
            raise DasegError("There is nothing to score: none of the targets is here. See `daseg data list`.")
        plugins = {(plugin[0], plugin[1].name): plugin for cell in cells for plugin in cell.plugins}
        inputs = [*self.sets.inputs.values(), *self.files.values(), *(code_input(*each) for each in plugins.values())]
        return Plan(
            self.request, [*{cell.key: cell for cell in cells}.values()], wanted, self.sets.catalog.data, inputs
        )

    def _chains(self, network: Network | None = None) -> list[Chain]:
        """With the defaults that suit `network`."""
        texts = [BASELINE, *self.request.method, *(CONTROLS if self.request.controls else ())]
        chains = dict.fromkeys(
            tuple(name.strip() for name in text.split("+") if name.strip() != BASELINE) for text in texts
        )
        methods = {}
        for name in dict.fromkeys(name for names in chains for name in names):
            defaults = {} if network is None else METHODS.load(name).defaults_for(network)
            methods[name] = configure(METHODS, name, self.request.set.get(name, {}), defaults)
        return [tuple(methods[name] for name in names) for names in chains]

    def _sources(self) -> list[Found]:
        if self.request.source or not (self.given and self.given.sources):
            return [self.sets.find(name) for name in self.request.source or ("drive",)]
        try:
            return [self.sets.find(name) for name in self.given.sources if base_name(name) in self.sets.catalog.names()]
        except MissingData:
            return []  # a finished model does not need them, and a method that does is refused

    def _task(self) -> Task:
        tasks = {source.name: source.dataset.task for source in self.sources}
        if self.given and self.weights:
            # An lwnet checkpoint tells its number of classes, but not what its images were.
            vague = is_checkpoint(self.weights) and all(
                task.classes == TASKS[self.given.task].classes for task in tasks.values()
            )
            tasks |= {} if vague else {self.weights.name: TASKS[self.given.task]}
        if len(set(tasks.values())) > 1:
            raise DasegError(
                "Tasks cannot be mixed: "
                + ", ".join(f"{name} is for {task.name}" for name, task in tasks.items())
                + "."
            )
        return next(iter(tasks.values()))

    def _architectures(self) -> Sequence[str]:
        if self.given is None:
            return self.request.arch or ("wnet",)
        for kind, asked, held in (
            ("architecture", self.request.arch, self.given.architecture),
            ("recipe", (self.request.recipe,) if self.request.recipe else (), self.given.recipe),
        ):
            if asked not in ((), (held,)) or self.request.set.keys() & {held, kind}:
                raise DasegError(f"--weights fixes the {kind} ('{held}') and its options: leave them out.")
        return (self.given.architecture,)

    def _study(self, architecture: str) -> Study:
        request, given = self.request, self.given
        name = given.recipe if given else request.recipe or "fast"
        options = given.recipe_options if given else self._recipe_options(name)
        recipe = make_recipe(name, self.task, options, ARCHITECTURES.load(architecture).recipe_defaults.get(name))
        files = {kind: found.versions[0].id for kind, found in self.files.items()}
        return Study(
            architecture=configure(
                ARCHITECTURES, architecture, given.architecture_options if given else request.set.get(architecture, {})
            ),
            recipe=describe_options(name, recipe, dict(make_recipe(name, self.task, {}))),
            source=",".join([source.name for source in self.sources] or (given.sources if given else ())),
            source_data=make_key(
                [self.sets.source(source, self.protocol.splits).fingerprint for source in self.sources]
            ),
            protocol=self.protocol.name,
            task=self.task.name,
            precision=self.precision,
            weights=files.get("weights", ""),
            weights_methods=given.methods if given else (),
            region=files.get("region", ""),
            results_version=RESULTS_VERSION,
        )

    def _recipe_options(self, name: str) -> dict[str, Any]:
        any_recipe, named = (self.request.set.get(owner, {}) for owner in ("recipe", name))
        if twice := sorted(any_recipe.keys() & named.keys()):
            raise DasegError(f"recipe.{twice[0]} and {name}.{twice[0]} are one setting. Give it once.")
        return any_recipe | named

    def _check_overrides(self, studies: Sequence[Study]) -> None:
        owners = {"recipe", *(c.name for s in studies for c in (s.architecture, s.recipe))}
        owners |= {method.name for chain in self.chains for method in chain}
        refuse_other_owners(self.request.set, owners)

    def _usable_chains(self, study: Study) -> Iterator[Chain]:
        network = architecture_of(study).build(self.task.classes)
        refuse_unfit_side(study, network)
        chains = self._chains(network)
        refuse_idle_options(study, network, chains, self._recipe_options(study.recipe.name), self.request.set)
        for chain in chains:
            try:
                links = [link_of(each) for each in chain]
                check_chain(links, network, study.architecture.name, self.task, bool(self.sources), given=self.given)
                yield chain
            except DasegError as error:
                name = "+".join(each.name for each in chain)
                if name in self.request.method or name not in CONTROLS:
                    raise
                say(f"Control left out: {error}")

    def _cells(self, study: Study, targets: Sequence[Found]) -> Iterator[CellJob]:
        sets, scheme = self.sets, self.protocol.splits
        chains = [(chain, [link_of(method) for method in chain]) for chain in self._usable_chains(study)]
        shared = (
            *(sets.source(source, scheme).fingerprint for source in self.sources),
            *filter(None, (study.weights, study.region)),
        )
        own_names = {base_name(source.name) for source in self.sources}
        own = {each.name: each for each in [*self.sources, *targets] if base_name(each.name) in own_names}
        others = [target for target in targets if target.name not in own]
        folds = max((s.dataset.folds(s.records, scheme) for s in self.sources), default=1) if not self.weights else 1
        # Cross-validation is many models: it runs only when the source is named as a target.
        for fold in range(folds if own_names & {*map(base_name, self.request.targets)} else 1):
            sources = tuple(sets.source(source, scheme, fold) for source in self.sources)
            # Later folds exist to score the source's own held-out images; other sets meet the first model.
            scored = [sets.held_out(f, scheme, fold) for f in own.values() if fold < f.dataset.folds(f.records, scheme)]
            scored += [sets.target(target, scheme) for target in others if fold == 0]
            for seed in self.request.seeds:
                plain = ModelJob(study, sources, seed, fold, self.weights)
                for chain, links in chains:
                    for target in (each for each in scored if each.photos):
                        yield CellJob(
                            study, _source_model(plain, chain, links, target), chain, target, study_inputs=shared
                        )
        if self.request.controls:
            yield from self._oracles(study, others, shared)

    def _oracles(self, study: Study, targets: Sequence[Found], shared: tuple[str, ...]) -> Iterator[CellJob]:
        scheme = PROTOCOLS[study.protocol].splits
        for target in (each for each in targets if any(each.observer in record.labels for record in each.records)):
            source = self.sets.source(target, scheme)
            held_out: TargetSet = self.sets.held_out(target, scheme, own=False)
            for seed in self.request.seeds:
                model = ModelJob(study.model_copy(update={"weights": "", "weights_methods": ()}), (source,), seed)
                yield CellJob(study, model, (), held_out, Component(name=ORACLE), shared)


def _source_model(plain: ModelJob, chain: Chain, links: Sequence[Link], target: TargetSet) -> ModelJob:
    """What a chain adapts: a model that some of its methods train anew, and others continue."""
    pairs, model = [*zip(chain, links, strict=True)], plain
    steps = [([pair for pair in pairs if pair[1].trains_from_start], True)]
    steps += [([pair], False) for pair in pairs if pair[1].trains_source]
    for group, from_start in steps:
        if group:
            seen = target if any(link.method.source_sees_target for _, link in group) else None
            methods = tuple(method for method, _ in group)
            model = replace(plain, parent=model, own_methods=methods, target=seen, from_start=from_start)
    return model

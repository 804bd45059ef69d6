"""Find the checks that a plugin must pass, and run them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from daseg.core.errors import DasegError, describe, unknown_name
from daseg.testing.blame import blame
from daseg.testing.contracts.architecture import ArchitectureContract
from daseg.testing.contracts.base import Contract
from daseg.testing.contracts.dataset import DatasetContract
from daseg.testing.contracts.measure import MeasureContract
from daseg.testing.contracts.method import MethodContract
from daseg.testing.contracts.recipe import RecipeContract

_CONTRACTS = (MethodContract, ArchitectureContract, DatasetContract, RecipeContract, MeasureContract)


@dataclass(frozen=True)
class Check:
    title: str
    run: Callable[[], object]
    contract: Contract

    def __call__(self) -> None:
        try:
            self.run()
        except Exception as error:
            registry, name = self.contract.registry, self.contract.name
            module = registry.entry(name).target.partition(":")[0]
            if line := blame(error, module, registry.imported(name), self.contract.hooks):
                error.add_note(line)
            raise

    def __str__(self) -> str:
        return self.title


def checks_for(name: str) -> list[Check]:
    """For a plugin of any kind: a registered name, or `module:Class`. A name of two kinds gets the checks of both."""
    contracts = [contract(name) for contract in _contracts_of(name)]
    return [
        Check(f"{contract.registry.kind} " * (len(contracts) > 1) + title, run, contract)
        for contract in contracts
        for title, run in _checks(contract)
    ]


def run_checks(name: str) -> Iterator[tuple[str, str | None]]:
    """Each check's title, and if it failed its error, followed by the plugin's line that is at fault."""
    for check in checks_for(name):
        try:
            check()
            yield check.title, None
        except Exception as error:  # whatever the plugin raises is the finding
            yield check.title, "\n".join([describe(error), *getattr(error, "__notes__", ())])


def _contracts_of(name: str) -> list[type[Contract]]:
    if ":" not in name:
        if contracts := [each for each in _CONTRACTS if name in each.registry.names()]:
            return [*contracts]
        raise unknown_name("plugin", name, {known for each in _CONTRACTS for known in each.registry.names()})
    try:
        contracts = [each for each in _CONTRACTS if each.registry.holds_kind_of(name)]
    except DasegError:
        return [MethodContract]  # what does not import has no kind, and fails the first check of any
    if not contracts:
        bases = ", ".join(f"daseg.{each.registry.base.__name__}" for each in _CONTRACTS)
        raise DasegError(f"'{name}' is a subclass of none of {bases}.")
    return [*contracts]


def _checks(contract: Contract) -> list[tuple[str, Callable[[], object]]]:
    """If it does not load, the one check that says so."""
    try:
        applicable = _applicable(contract)
    except Exception:
        return [("loads", partial(_applicable, contract))]
    return [(name.removeprefix("check_").replace("_", " "), getattr(contract, name)) for name in applicable]


def _applicable(contract: Contract) -> list[str]:
    contract.registry.load(contract.name)
    return [name for name in vars(type(contract)) if name.startswith("check_") and contract.applies(name)]

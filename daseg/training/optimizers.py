"""Adam and Muon, or a method's own optimiser, stepped and saved as one."""

from typing import Any

import torch
from torch import Tensor, nn

from daseg.training.muon import Muon
from daseg.training.schedules import Schedule

# Fewer rows are a head, whose scale matters; more would make orthogonalising the main cost.
_MUON_ROWS = range(5, 129)


class Optimizers:
    def __init__(
        self, network: nn.Module, parameters: list[nn.Parameter], schedule: Schedule, moments: dict[str, Tensor]
    ) -> None:
        uses_muon = schedule.muon and not schedule.optimizer
        kernels = {id(p): p for p in parameters if uses_muon and p.dim() == 4 and len(p) in _MUON_ROWS}
        rest = [p for p in parameters if id(p) not in kernels and not schedule.optimizer]
        self._names: dict[Tensor, str] = {p: name for name, p in network.named_parameters()}
        self._adam = torch.optim.Adam([{"params": rest}], 1.0, betas=(0.9, 0.99 if kernels else 0.999), fused=True)
        self._all = [schedule.optimizer(parameters, lr=1.0) if schedule.optimizer else self._adam]
        if kernels:
            self._all.append(Muon(kernels.values(), schedule.weight_decay))
        # Each group was given a rate of 1, or the multiple of it that a method wants for that group.
        self._multiples = [[group["lr"] for group in optimizer.param_groups] for optimizer in self._all]
        for parameter in rest:
            if f"{self._names.get(parameter)}/step" in moments:
                name = self._names[parameter]
                # The fused kernel walks memory, so each moment needs its parameter's layout.
                self._adam.state[parameter] = {
                    kind: torch.empty_like(parameter).copy_(moments[f"{name}/{kind}"])
                    for kind in ("exp_avg", "exp_avg_sq")
                } | {"step": moments[f"{name}/step"].to(parameter.device, copy=True)}

    def step(self, rate: float) -> None:
        for optimizer, multiples in zip(self._all, self._multiples, strict=True):
            for group, multiple in zip(optimizer.param_groups, multiples, strict=True):
                group["lr"] = rate * multiple
            optimizer.step()
            optimizer.zero_grad()

    def moments(self) -> dict[str, Tensor]:
        return {
            f"{self._names[parameter]}/{kind}": value.clone()
            for parameter, state in self._adam.state.items()
            if parameter in self._names
            for kind, value in state.items()
        }

    def state(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self._all]

    def restore(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self._all, states, strict=True):
            optimizer.load_state_dict(state)

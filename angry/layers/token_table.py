"""Training only those rows of an encoder's token table that the training posts read.

The other rows would get no gradient, yet cost the optimiser, and DDP, as much as the rest. In XLM-R
they are two thirds of the model.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class PartlyTrainedTable(nn.Module):
    """Stands in for an ``nn.Embedding``, and has the same state dict."""

    tokens: Tensor

    def __init__(self, table: nn.Embedding, tokens: Iterable[int]) -> None:
        super().__init__()
        self.padding_idx, self.weight = table.padding_idx, table.weight.requires_grad_(False)
        rows = torch.tensor(sorted(set(tokens) - {table.padding_idx}), device=table.weight.device)
        self.register_buffer("tokens", rows, persistent=False)
        self.trained = nn.Parameter(self.weight[rows])

    def forward(self, ids: Tensor) -> Tensor:
        places = torch.searchsorted(self.tokens, ids).clamp_(max=len(self.tokens) - 1)
        is_trained = (self.tokens[places] == ids)[..., None]
        return F.embedding(places, self.trained).where(is_trained, F.embedding(ids, self.weight))

    def whole(self) -> nn.Embedding:
        table = nn.Embedding.from_pretrained(self._merged(), padding_idx=self.padding_idx)
        table.weight = self.weight.requires_grad_()
        return table.train(self.training)

    def _merged(self) -> Tensor:
        return self.weight.data.index_copy_(0, self.tokens, self.trained.data)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        destination[f"{prefix}weight"] = self._merged()

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if (weight := state_dict.get(f"{prefix}weight")) is not None:
            state_dict[f"{prefix}trained"] = _gather(self, weight)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


def checkpoint_whole_tables(optimizer: torch.optim.Optimizer, model: nn.Module) -> None:
    """Gives the optimiser's saved state a row for every token, so that it also resumes on other posts."""
    tables = {table.trained: table for table in model.modules() if isinstance(table, PartlyTrainedTable)}
    parameters = (parameter for group in optimizer.param_groups for parameter in group["params"])
    by_place = {place: tables[parameter] for place, parameter in enumerate(parameters) if parameter in tables}
    optimizer.register_state_dict_post_hook(partial(_convert_state, by_place, _spread))
    optimizer.register_load_state_dict_pre_hook(partial(_convert_state, by_place, _gather))


def _convert_state(
    tables: dict[int, PartlyTrainedTable], convert: Any, _: Any, saved: dict[str, Any]
) -> dict[str, Any]:
    state = dict(saved["state"])
    for place in tables.keys() & state.keys():
        state[place] = {key: convert(tables[place], rows) if rows.ndim else rows for key, rows in state[place].items()}
    return saved | {"state": state}


def _spread(table: PartlyTrainedTable, rows: Tensor) -> Tensor:
    return torch.zeros_like(table.weight, device="cpu").index_copy_(0, table.tokens.cpu(), rows.cpu())


def _gather(table: PartlyTrainedTable, rows: Tensor) -> Tensor:
    return rows[table.tokens.to(rows.device)]

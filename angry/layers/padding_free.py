"""Runs the weights of a Hugging Face BERT, RoBERTa, XLM-R or DistilBERT on real tokens alone."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from angry.layers.dropout import dropout
from angry.layers.packing import Attend, FixedLanes, Lanes, Packing, Runs, attention_in_slots
from angry.layers.products import linear
from angry.layers.quantized import Int8Linear, quantize_rows
from angry.layers.replay import Recording, recording_of

_TOKENS_AT_ONCE = 1024


class _Block(NamedTuple):
    """One transformer layer's parts, under the same names for every family."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    weights_dropout: nn.Dropout
    attention_out: nn.Linear
    attention_dropout: nn.Dropout | None
    attention_norm: nn.LayerNorm
    expand: nn.Linear
    activation: Callable[[Tensor], Tensor]
    contract: nn.Linear
    output_dropout: nn.Dropout
    output_norm: nn.LayerNorm


def _bert_block(layer: Any) -> _Block:
    return _Block(
        query=layer.attention.self.query,
        key=layer.attention.self.key,
        value=layer.attention.self.value,
        weights_dropout=layer.attention.self.dropout,
        attention_out=layer.attention.output.dense,
        attention_dropout=layer.attention.output.dropout,
        attention_norm=layer.attention.output.LayerNorm,
        expand=layer.intermediate.dense,
        activation=layer.intermediate.intermediate_act_fn,
        contract=layer.output.dense,
        output_dropout=layer.output.dropout,
        output_norm=layer.output.LayerNorm,
    )


def _distilbert_block(layer: Any) -> _Block:
    return _Block(
        query=layer.attention.q_lin,
        key=layer.attention.k_lin,
        value=layer.attention.v_lin,
        weights_dropout=layer.attention.dropout,
        attention_out=layer.attention.out_lin,
        attention_dropout=None,
        attention_norm=layer.sa_layer_norm,
        expand=layer.ffn.lin1,
        activation=layer.ffn.activation,
        contract=layer.ffn.lin2,
        output_dropout=layer.ffn.dropout,
        output_norm=layer.output_layer_norm,
    )


class _Family(NamedTuple):
    stack: str  # the attribute that holds the layers
    block: Callable[[Any], _Block]


_FAMILIES = {
    "bert": _Family("encoder", _bert_block),
    "roberta": _Family("encoder", _bert_block),
    "xlm-roberta": _Family("encoder", _bert_block),
    "distilbert": _Family("transformer", _distilbert_block),
}


def covers(model: Any) -> bool:
    return model.config.model_type in _FAMILIES and not getattr(model.config, "is_decoder", False)


def first_position(model: Any) -> int:
    """RoBERTa and its kin number positions from just after their padding id."""
    return int(getattr(getattr(model, "embeddings", None), "padding_idx", -1)) + 1


def first_token_states(model: Any, token_ids: Sequence[Sequence[int]]) -> Tensor:
    """Equals ``model(...).last_hidden_state[:, 0]`` on the padded batch."""
    if recording := recording_of(_stack(model), sum(map(len, token_ids))):
        return _replayed_states(model, token_ids, recording)
    if torch.is_grad_enabled() or model.device.type != "cpu":
        return _states(model, token_ids, Lanes)
    # A part at a time, so that values stay in the processor's cache and freed memory is used again.
    lengths = np.array([len(ids) for ids in token_ids])
    order, tokens = lengths.argsort(), int(lengths.sum())
    part = (lengths[order].cumsum() - 1) * -(-tokens // _TOKENS_AT_ONCE) // tokens
    states = [_states(model, [token_ids[post] for post in order[part == n]], Runs) for n in np.unique(part)]
    return torch.cat(states)[order.argsort()]


def _stack(model: Any) -> Any:
    return getattr(model, _FAMILIES[model.config.model_type].stack)


def _embed(model: Any, token_ids: Sequence[Sequence[int]], packing: Packing) -> Tensor:
    tokens = torch.tensor(list(chain.from_iterable(token_ids))).to(packing.device, non_blocking=True)
    embeddings = model.embeddings
    states = embeddings.word_embeddings(tokens) + embeddings.position_embeddings(
        packing.positions + first_position(model)
    )
    if hasattr(embeddings, "token_type_embeddings"):
        states = states + embeddings.token_type_embeddings.weight[0]
    return dropout(embeddings.LayerNorm(states), _rate(embeddings.dropout))


def _states(model: Any, token_ids: Sequence[Sequence[int]], layout: type[Lanes | Runs]) -> Tensor:
    packing = layout([len(ids) for ids in token_ids], model.device)
    return _through_blocks(model, _embed(model, token_ids, packing), packing.attend, packing.first_tokens)


def _replayed_states(model: Any, token_ids: Sequence[Sequence[int]], recording: Recording) -> Tensor:
    def run(states: Tensor, owners: Tensor) -> Tensor:
        return _through_blocks(model, states, attention_in_slots(owners), None)

    lanes = FixedLanes([len(ids) for ids in token_ids], model.device)
    states = recording(run, lanes.grid.in_slots(_embed(model, token_ids, lanes)), lanes.owners)
    return states.index_select(0, lanes.grid.slots[lanes.first_tokens])


def _through_blocks(model: Any, states: Tensor, attend: Attend, wanted: Tensor | None) -> Tensor:
    """The last states of the ``wanted`` tokens, or of all."""
    blocks = list(map(_FAMILIES[model.config.model_type].block, _stack(model).layer))
    if not torch.is_grad_enabled() and getattr(model.config, "hidden_act", None) == "gelu":
        blocks = [block._replace(activation=torch.ops.aten.gelu_) for block in blocks]  # in place, while it is in cache
    for block in blocks:
        states = _run(block, states, attend, model.config.num_attention_heads, wanted if block is blocks[-1] else None)
    return states


def _run(block: _Block, states: Tensor, attend: Attend, heads: int, wanted: Tensor | None) -> Tensor:
    if wanted is None:
        query, key, value = _products(states, block.query, block.key, block.value)
    else:
        key, value = _products(states, block.key, block.value)
        states = states[wanted]
        (query,) = _products(states, block.query)
    mixed = attend(query, key, value, heads, _rate(block.weights_dropout))
    states = block.attention_norm(states + dropout(linear(block.attention_out, mixed), _rate(block.attention_dropout)))
    hidden = block.activation(linear(block.expand, states))
    if isinstance(block.contract, Int8Linear):
        update = block.contract(hidden, quantize_rows(hidden, overwrite=True))
    else:
        update = linear(block.contract, hidden)
    return block.output_norm(states + dropout(update, _rate(block.output_dropout)))


def _products(states: Tensor, *layers: nn.Module) -> list[Tensor]:
    """One cast or quantisation serves all the layers."""
    if isinstance(layers[0], Int8Linear):
        quantized = quantize_rows(states)
        return [layer(states, quantized) for layer in layers]
    device = states.device.type
    inputs = states.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else states
    return [linear(layer, inputs) for layer in layers]


def _rate(layer: nn.Dropout | None) -> float:
    return layer.p if layer is not None and layer.training else 0.0

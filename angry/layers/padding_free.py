"""Runs the weights of a Hugging Face BERT, RoBERTa, XLM-R or DistilBERT on real tokens alone."""

from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from angry.layers.dropout import dropout, rate_of
from angry.layers.families import Block, blocks_of, first_position, stack, uses_gelu
from angry.layers.packing import Attend, FixedLanes, Lanes, Packing, Runs, attention_in_slots
from angry.layers.parts import TokenIds, in_parts, scores_on_cpu
from angry.layers.products import linear
from angry.layers.quantized import Int8Linear, through_int8_blocks
from angry.layers.replay import Recording, recording_of


def first_token_states(model: Any, token_ids: TokenIds) -> Tensor:
    """Equals ``model(...).last_hidden_state[:, 0]`` on the padded batch."""
    if recording := recording_of(stack(model), sum(map(len, token_ids))):
        return _replayed_states(model, token_ids, recording)
    if _trains_in_bf16(model) and uses_gelu(model):
        return _bf16_states(model, token_ids)
    if scores_on_cpu(model.device):
        return in_parts(lambda part: _states(model, part, Runs), token_ids)
    return _states(model, token_ids, Lanes)


def _embed(model: Any, token_ids: TokenIds, packing: Packing) -> Tensor:
    tokens = torch.tensor(list(chain.from_iterable(token_ids))).to(packing.device, non_blocking=True)
    embeddings = model.embeddings
    states = embeddings.word_embeddings(tokens) + embeddings.position_embeddings(
        packing.positions + first_position(model)
    )
    if hasattr(embeddings, "token_type_embeddings"):
        states = states + embeddings.token_type_embeddings.weight[0]
    return dropout(embeddings.LayerNorm(states), rate_of(embeddings.dropout))


def _states(model: Any, token_ids: TokenIds, layout: type[Lanes | Runs]) -> Tensor:
    packing = layout([len(ids) for ids in token_ids], model.device)
    states, blocks = _embed(model, token_ids, packing), blocks_of(model)
    if isinstance(blocks[0].query, Int8Linear) and uses_gelu(model):
        return through_int8_blocks(blocks, states, packing.first_tokens, model.config.num_attention_heads)
    return _through_blocks(model, blocks, states, packing.attend, packing.first_tokens)


def _trains_in_bf16(model: Any) -> bool:
    mixed = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return mixed and torch.is_grad_enabled() and model.device.type == "cpu" and model.dtype == torch.float32


def _bf16_states(model: Any, token_ids: TokenIds) -> Tensor:
    from angry.layers.mixed_precision import through_bf16_blocks  # nothing else should wait for Numba's import

    packing = Packing([len(ids) for ids in token_ids], model.device)
    states = _embed(model, token_ids, packing)
    return through_bf16_blocks(blocks_of(model), states, packing.first_tokens, model.config.num_attention_heads)


def _replayed_states(model: Any, token_ids: TokenIds, recording: Recording) -> Tensor:
    def run(states: Tensor, owners: Tensor) -> Tensor:
        return _through_blocks(model, blocks_of(model), states, attention_in_slots(owners), None)

    lanes = FixedLanes([len(ids) for ids in token_ids], model.device)
    states = recording(run, lanes.grid.in_slots(_embed(model, token_ids, lanes)), lanes.owners)
    return states.index_select(0, lanes.grid.slots[lanes.first_tokens])


def _through_blocks(model: Any, blocks: list[Block], states: Tensor, attend: Attend, wanted: Tensor | None) -> Tensor:
    """The last states of the ``wanted`` tokens, or of all."""
    if not torch.is_grad_enabled() and uses_gelu(model):
        blocks = [block._replace(activation=torch.ops.aten.gelu_) for block in blocks]  # in place, while it is in cache
    for block in blocks:
        states = _run(block, states, attend, model.config.num_attention_heads, wanted if block is blocks[-1] else None)
    return states


def _run(block: Block, states: Tensor, attend: Attend, heads: int, wanted: Tensor | None) -> Tensor:
    if wanted is None:
        query, key, value = _products(states, block.query, block.key, block.value)
    else:
        key, value = _products(states, block.key, block.value)
        states = states[wanted]
        (query,) = _products(states, block.query)
    mixed = attend(query, key, value, heads, rate_of(block.weights_dropout))
    states = block.attention_norm(
        states + dropout(linear(block.attention_out, mixed), rate_of(block.attention_dropout))
    )
    hidden = block.activation(linear(block.expand, states))
    return block.output_norm(states + dropout(linear(block.contract, hidden), rate_of(block.output_dropout)))


def _products(states: Tensor, *layers: nn.Module) -> list[Tensor]:
    """One cast serves all the layers."""
    device = states.device.type
    inputs = states.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else states
    return [linear(layer, inputs) for layer in layers]

"""Where BERT, RoBERTa, XLM-R and DistilBERT keep the parts of their layers."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor, nn


class Block(NamedTuple):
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


def _bert_block(layer: Any) -> Block:
    return Block(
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


def _distilbert_block(layer: Any) -> Block:
    return Block(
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
    block: Callable[[Any], Block]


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


def stack(model: Any) -> Any:
    return getattr(model, _FAMILIES[model.config.model_type].stack)


def blocks_of(model: Any) -> list[Block]:
    return list(map(_FAMILIES[model.config.model_type].block, stack(model).layer))


def uses_gelu(model: Any) -> bool:
    return getattr(model.config, "hidden_act", getattr(model.config, "activation", None)) == "gelu"

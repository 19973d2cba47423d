"""A Hugging Face encoder that reads raw posts."""

from array import array
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor, nn

from angry.core.errors import check_range
from angry.layers import families, padding_free
from angry.layers.base import Encoder, TextSource
from angry.layers.parts import TokenIds, in_parts, scores_on_cpu
from angry.layers.pretrained import DEFAULT_ENCODER, load_pretrained, save_pretrained
from angry.layers.products import predicts_in_bf16
from angry.layers.quantized import is_quantized
from angry.layers.token_table import PartlyTrainedTable
from angry.text.normalizers import Normalizer, NormalizerSpec

_NARROWEST_FOR_BF16 = 256  # below this, casting costs what the products save


class TransformerEncoder(TextSource, Encoder):
    """The last layer's state at the first token, [CLS].

    Args:
        encoder: A Hugging Face id or folder.
        normalizer: By default ``tweet``, or ``robertuito`` for that encoder.
        max_tokens: Longer posts are cut here, or at the encoder's own limit if that is lower.
        frozen_layers: If above 0, the embeddings and this many lowest layers are not trained.
    """

    def __init__(
        self,
        encoder: str = DEFAULT_ENCODER,
        normalizer: NormalizerSpec | None = None,
        max_tokens: int = 128,
        frozen_layers: int = 0,
    ) -> None:
        super().__init__("encoder", encoder)
        check_range("max_tokens", max_tokens, 3)
        self.normalize = Normalizer.from_spec(normalizer, str(encoder))
        self.model, self.tokenizer = load_pretrained(str(self.saved_copy() or encoder))
        config = self.model.config
        self.width = config.hidden_size
        positions = getattr(config, "max_position_embeddings", max_tokens) - families.first_position(self.model)
        self.max_tokens = min(max_tokens, positions, self.tokenizer.model_max_length)
        self._training_ids: dict[str, Sequence[int]] = {}
        self._freeze(frozen_layers)
        self.train()  # from_pretrained returns eval mode, and Lightning would keep it

    def _freeze(self, count: int) -> None:
        depth = self.model.config.num_hidden_layers
        check_range("frozen_layers", count, 0, depth)
        if count == 0:
            return
        stacks = (part for part in self.model.modules() if isinstance(part, nn.ModuleList) and len(part) == depth)
        layers = next(stacks, nn.ModuleList())
        check_range("frozen_layers for this encoder", count, 0, len(layers))
        frozen = self.model if count == depth else nn.ModuleList([self.model.embeddings, *layers[:count]])
        frozen.requires_grad_(False)

    def token_ids(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        return self.tokenizer(
            [self.normalize(text) for text in texts],
            truncation=True,
            max_length=limit,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]

    def truncated(self, texts: Sequence[str]) -> list[bool]:
        def may_be_cut(text: str) -> bool:  # no ASCII character is several tokens; three more may be added
            return not text.isascii() or len(text) + 3 > self.max_tokens

        long = [text for text in texts if may_be_cut(self.normalize(text))]
        lengths = dict(zip(long, map(len, self.token_ids(long, self.max_tokens + 1) if long else []), strict=True))
        return [lengths.get(text, 0) > self.max_tokens for text in texts]

    def train_tokens_of(self, texts: Sequence[str] | None) -> None:
        """Freezes the token table but for the rows that these posts read, and keeps their ids. ``None`` undoes that."""
        if not families.covers(self.model):  # other families may read the table's weights themselves
            return
        self._training_ids, distinct = {}, list(dict.fromkeys(texts or ()))
        for start in range(0, len(distinct), 4096):
            part = distinct[start : start + 4096]
            self._training_ids.update(
                zip(part, (array("i", ids) for ids in self.token_ids(part, self.max_tokens)), strict=True)
            )
        table = self.model.get_input_embeddings()
        if isinstance(table, PartlyTrainedTable):
            table = table.whole()
        if texts and type(table) is nn.Embedding and table.weight.requires_grad:
            table = PartlyTrainedTable(table, chain.from_iterable(self._training_ids.values()))
        self.model.set_input_embeddings(table)

    def encode(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Padded ids and their mask, for Hugging Face's own forward."""
        return self._pad(self.token_ids(texts, self.max_tokens))

    def _pad(self, token_ids: TokenIds) -> tuple[Tensor, Tensor]:
        padded = self.tokenizer.pad({"input_ids": token_ids}, padding_side="right", return_tensors="pt")
        padded = padded.to(self.model.device)
        return padded["input_ids"], padded["attention_mask"]

    def embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state[:, 0]

    def forward(self, texts: Sequence[str]) -> Tensor:
        if predicts_in_bf16() and self.width >= _NARROWEST_FOR_BF16 and not is_quantized(self.model):
            with torch.autocast(self.model.device.type, torch.bfloat16):
                return self._first_token_states(texts).float()
        return self._first_token_states(texts)

    def _first_token_states(self, texts: Sequence[str]) -> Tensor:
        if not families.covers(self.model):
            if scores_on_cpu(self.model.device):
                return in_parts(lambda part: self.embed(*self._pad(part)), self.token_ids(texts, self.max_tokens))
            return self.embed(*self.encode(texts))
        if all(text in self._training_ids for text in texts):
            return padding_free.first_token_states(self.model, [self._training_ids[text] for text in texts])
        return padding_free.first_token_states(self.model, self.token_ids(texts, self.max_tokens))

    def save(self, folder: Path) -> None:
        save_pretrained(self.model, self.tokenizer, folder)


def train_tokens_of(model: nn.Module, texts: Sequence[str] | None) -> None:
    for encoder in [layer for layer in model.modules() if isinstance(layer, TransformerEncoder)]:
        encoder.train_tokens_of(texts)

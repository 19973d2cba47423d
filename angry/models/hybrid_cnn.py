"""HybridCNN (Park and Fung 2017)."""

from collections.abc import Sequence
from typing import Any

from angry.core.tasks import Task
from angry.layers import CharacterTable, PooledConvolutions, SharedPrivate, SideBySide, Stack, WordTable
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class HybridCNN(NeuralModel):
    """A word CNN beside a character CNN, concatenated.

    The arguments from ``vectors`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        windows: Words per window, for each parallel convolution.
        character_windows: Characters per window, for each parallel convolution.
        filters: Filters per window.
        character_width: The width of a character's vector.
        max_characters: Longer posts are cut here for the character branch.
        head_units: The width of each head's hidden layer; 0 for none.
        dropout: Dropout in the heads.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        vectors: str = DEFAULT_VECTORS,
        encoder: str = DEFAULT_ENCODER,
        normalizer: NormalizerSpec | None = None,
        train_vectors: bool = True,
        max_words: int = 128,
        vocabulary_size: int | None = None,
        word_dropout: float = 0.2,
        windows: Sequence[int] = (1, 2, 3),
        character_windows: Sequence[int] = (3, 4, 5),
        filters: int = 50,
        character_width: int = 32,
        max_characters: int = 600,
        head_units: int = 0,
        dropout: float = 0.5,
        lr: float = 2e-3,
        **training: Any,
    ) -> None:
        words = WordTable(vectors, encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        characters = CharacterTable(words.normalize, character_width, max_characters)
        shared = SideBySide(
            Stack(words, PooledConvolutions(words.width, filters, windows)),
            Stack(characters, PooledConvolutions(characters.width, filters, character_windows)),
        )
        super().__init__(tasks, SharedPrivate(tasks, shared, head_units=head_units, dropout=dropout), lr=lr, **training)
        self.save_hyperparameters()

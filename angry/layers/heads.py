"""From a post's features to one logit per label."""

import torch
from torch import Tensor, nn

from angry.core.errors import check_range


class Head(nn.Module):
    """Linear, ReLU, dropout, linear; or, with no ``hidden`` units, dropout and linear."""

    def __init__(self, width: int, labels: int, hidden: int, dropout: float) -> None:
        super().__init__()
        check_range("head_units", hidden, 0)
        check_range("dropout", dropout, 0, 1)
        self.hidden = nn.Sequential(nn.Linear(width, hidden), nn.ReLU()) if hidden else nn.Identity()
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden or width, labels)

    def forward(self, features: Tensor) -> Tensor:
        features = self.dropout(self.hidden(features))
        # Logits in bf16 have so few distinct values that ranks and thresholds would tie.
        with torch.autocast(features.device.type, enabled=False):
            return self.output(features.to(self.output.weight.dtype))

"""Whether a model treats the posts about some groups differently (Borkan et al. 2019)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from angry.core.errors import AngryError
from angry.evaluation.metrics import auc

MAX_GROUPS = 200


def bias(groups: Sequence[str], true: np.ndarray, flagged: np.ndarray, score: np.ndarray) -> dict[str, dict[str, Any]]:
    """Per group; a post with an empty group is background for all. An undefined figure is None.

    A low BPSN AUC (background positive, subgroup negative) means that harmless posts about the
    group score like hateful ones. A low BNSP AUC means that hate against it scores like harmless posts.
    """
    codes, names = pd.factorize(np.array(groups, dtype=object), sort=True)
    if len(names) > MAX_GROUPS:
        raise AngryError(f"There are {len(names):,} groups, over the limit of {MAX_GROUPS}. Check the group column.")

    def share(outcomes: np.ndarray) -> float | None:
        return float(outcomes.mean()) if len(outcomes) else None

    result = {}
    for code, name in enumerate(names):
        own = codes == code
        subsets = {"subgroup_auc": own, "bpsn_auc": own != true, "bnsp_auc": own == true}
        result[name] = {
            "posts": int(own.sum()),
            "false_positive_rate": share(flagged[own & ~true]),
            "false_negative_rate": share(~flagged[own & true]),
            **{measure: auc(true[rows], score[rows]) for measure, rows in subsets.items()},
        }
    result.pop("", None)
    return result

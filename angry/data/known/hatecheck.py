"""HateCheck's test suites, which are for scoring and not for training."""

from pathlib import Path

import pandas as pd

from angry.core.cells import tidy
from angry.core.errors import check_choice
from angry.data.known.folder import Folder, Source
from angry.data.known.formats import with_header
from angry.data.known.sources import HATECHECK_ES, MULTILINGUAL_HATECHECK, github

LANGUAGES = ("en", *MULTILINGUAL_HATECHECK)


def _cases(folder: Folder) -> pd.DataFrame:
    (name,) = folder.source.downloads
    columns = {
        "label_gold": "label",
        "functionality": "functionality",
        "target_ident": "target",
        "templ_id": "template",
    }
    cases = with_header(
        folder.file(name), "test_case", *columns, id="case_id" if folder.source is _ENGLISH else "mhc_case_id"
    )
    cases = cases.rename(columns=columns).map(tidy).reset_index(drop=True)
    return cases.assign(template=cases["template"].where(cases["template"] != "", "case " + cases["id"]))


_ENGLISH = Source(
    "hatecheck",
    _cases,
    "Röttger, Vidgen, Nguyen, Waseem, Margetts and Pierrehumbert, HateCheck: Functional Tests for Hate Speech "
    "Detection Models, ACL 2021.",
    "CC BY 4.0.",
    {
        "test_suite_cases.csv": github(
            "paul-rottger/hatecheck-data",
            "d84302298ceeb34f4b0dde2d8a1f4932c2caa612",
            "test_suite_cases.csv",
            "ecf0dc1e93fccc90b6f880e632b19e635c0f0a68b3157915a9e20b6938f121cf",
        )
    },
)


def suite(language: str) -> Source:
    check_choice("HateCheck language", language, LANGUAGES)
    if language == "en":
        return _ENGLISH
    return Source(
        HATECHECK_ES.folder, _cases, HATECHECK_ES.credit, HATECHECK_ES.terms, MULTILINGUAL_HATECHECK[language]
    )


def read_suite(language: str, root: Path) -> pd.DataFrame:
    """The columns ``id``, ``text``, ``label``, ``functionality``, ``target`` and ``template``."""
    return _cases(Folder(suite(language), root))

"""The corpora that can be asked for by name."""

from dataclasses import dataclass

from angry.data.known import readers, sources
from angry.data.known.folder import Source


@dataclass(frozen=True)
class Corpus:
    """One task of a source. ``label`` is a column of its reader's table, or several if multi-label."""

    source: Source
    about: str
    label: str | tuple[str, ...] = "label"
    order: tuple[str, ...] = ()


_THREE_WAY = ("hate", "offensive", "neither")
_BINARY = ("not_hate", "hate")
_TARGETS = ("individual", "group", "other")

KNOWN = {
    "davidson": Corpus(sources.DAVIDSON, "Hate, offensive or neither", order=_THREE_WAY),
    "waseem": Corpus(sources.WASEEM, "Racism, sexism or none", order=("racism", "sexism", "none")),
    "founta": Corpus(
        sources.FOUNTA, "Hateful, abusive, spam or normal", order=("hateful", "abusive", "spam", "normal")
    ),
    "hatelingo": Corpus(sources.HATELINGO, "The kind of group attacked"),
    "semeval2018": Corpus(sources.SEMEVAL2018["En"], "Eleven emotions", readers.SEMEVAL_EMOTIONS),
    "semeval2018_es": Corpus(sources.SEMEVAL2018["Es"], "Eleven emotions, Spanish", readers.SEMEVAL_EMOTIONS),
    "goemotions": Corpus(sources.GOEMOTIONS, "27 emotions and neutral", readers.GO_EMOTIONS),
    "olid": Corpus(sources.OLID, "Offensive or not", "a", ("not_offensive", "offensive")),
    "olid_targeted": Corpus(sources.OLID, "Whether an offence has a target", "b", ("untargeted", "targeted")),
    "olid_target": Corpus(sources.OLID, "Individual, group or other", "c", _TARGETS),
    "mlma_target": Corpus(sources.MLMA, "The trait attacked", "target"),
    **{
        f"hateval_{code}{suffix}": Corpus(sources.HATEVAL[code], f"{about}, {language}", label, order)
        for code, language in (("en", "English"), ("es", "Spanish"))
        for suffix, about, label, order in (
            ("", "Hate or not", "label", _BINARY),
            ("_target", "Individual or group", "target", _TARGETS),
            ("_aggression", "Aggressive or not", "aggression", ("not_aggressive", "aggressive")),
        )
    },
    "haternet": Corpus(sources.HATERNET, "Hate or not, Spanish", order=_BINARY),
    "stormfront": Corpus(sources.STORMFRONT, "Hate or not, forum sentences", order=_BINARY),
    "jigsaw": Corpus(sources.JIGSAW, "Six kinds of toxicity", readers.JIGSAW_LABELS),
    "twitter_av": Corpus(sources.TWITTER_AV, "Racist or sexist, or not", order=_BINARY),
    "dynahate": Corpus(sources.DYNAHATE, "Hate or not, adversarial", order=_BINARY),
    "hatecheck_es": Corpus(sources.HATECHECK_ES, "Hateful or not, Spanish", order=("non-hateful", "hateful")),
    "hatecheck_es_target": Corpus(sources.HATECHECK_ES, "Seven groups, Spanish", "target"),
    "sample_hate": Corpus(sources.SAMPLE, "Quickstart: hate", "hate", _THREE_WAY),
    "sample_emotion": Corpus(sources.SAMPLE, "Quickstart: five emotions", readers.SAMPLE_EMOTIONS),
    "sample_target": Corpus(sources.SAMPLE, "Quickstart: target", "target", _TARGETS),
}


def credit_of(corpus: str | None) -> dict[str, str]:
    return {"credit": KNOWN[corpus].source.credit, "terms": KNOWN[corpus].source.terms} if corpus else {}

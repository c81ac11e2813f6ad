"""What two records say about their match. A new signal is one module, and one line here."""

from cst_core.ranking.signals.conflicts import Conflicts
from cst_core.ranking.signals.encoder import EncoderCosine
from cst_core.ranking.signals.latent import LatentSpace
from cst_core.ranking.signals.lexicon import Lexicon, SharedTerms
from cst_core.ranking.signals.likelihood import QueryLikelihood
from cst_core.ranking.signals.quantities import Quantities
from cst_core.ranking.signals.signal import Signal
from cst_core.ranking.signals.transliteration import Transliteration

SIGNALS: dict[str, type[Signal]] = {
    "query likelihood": QueryLikelihood,
    "transliteration": Transliteration,
    "latent space": LatentSpace,
    "shared terms": SharedTerms,
    "lexicon": Lexicon,
    "encoder": EncoderCosine,
    "conflicts": Conflicts,
    "quantities": Quantities,
}
"""Each kind of signal, by the name under which an index stores it."""

"""From a drug's name to its active moieties: without salts, and with combinations taken apart."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile

from gingham.pharmacovigilance._names import NO_NAME, fold


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HYDRATE = re.compile(r"(hemi|mono|sesqui|di|tri|tetra|penta|hexa|hepta|deca)*hydrate|anhydrous")
# Counter-ions, solvates and ester groups, which leave the moiety what it is.
_SALTS = _words(
    """
    acetate acetonide adipate arginine aspartate axetil benzathine benzoate besilate besylate
    bisulfate bisulphate bitartrate bromide butyrate camsylate carbonate chloride cilexetil citrate
    cypionate decanoate diacetate dihydrochloride dimaleate dimeglumine dimesylate diphosphate
    dipivoxil dipropionate disodium ditosylate edisylate embonate enantate enanthate erbumine
    estolate etabonate etexilate ethanolate ethylsuccinate fumarate furoate gluconate hbr hcl
    hemifumarate hemisuccinate hemitartrate hippurate hyclate hydrobromide hydrochloride hydrogen
    iodide isethionate lactate lactobionate lysine malate maleate medoxomil meglumine mesilate
    mesylate methylsulfate metilsulfate mofetil monohydrochloride monosodium napsylate nitrate
    olamine oxalate palmitate pamoate phosphate pivalate pivoxil propanediol propionate proxetil
    s-malate saccharate sodium stearate succinate sulfate sulphate tartrate terephthalate tosilate
    tosylate trifenatate trisodium trometamol tromethamine undecanoate valerate xinafoate
    """
)
# These are counter-ions too, but also what a supplement is taken for: "CORAL CALCIUM".
_SUPPLEMENTS = _words("calcium dipotassium hemicalcium magnesium potassium strontium zinc")
# The salts and esters of these are substances of their own.
_RADICALS = _words(
    """
    aluminium aluminum ammonium amyl antimony barium benzyl bismuth butyl chloral choline chromic
    chromium cobalt copper cupric dimethyl diroximel ethyl ferric ferrous gallium glycerol glyceryl
    gold indium iron isopropyl lanthanum manganese methyl monobasic dibasic monomethyl phenyl radium
    selenium silver stannous thallous
    """
)
_COUNTER_IONS = _SALTS | _SUPPLEMENTS
# The endings of nearly all generic names that come with a supplement's mineral as their salt.
_GENERIC = re.compile(r"\w+(ac|an|ast|ate|en|ide|il|in|ine|ir|ol|ole|one)")
# The FDA parts ingredients by a backslash. These marks may also stand within one name.
_CONJUNCTION = re.compile(r"\s*(?:[/+&]|\bw/|\band\b|\bwith\b)\s*", re.IGNORECASE)


class Moieties:
    """The moieties of some names. Where a name has two readings, the other names decide."""

    def __init__(self, names: Iterable[str]) -> None:
        self._known: dict[str, str] = {}
        plain = [self._without_salt(part) for name in names for part in name.split("\\")]
        self._known = {key: name for name in plain if (key := fold(name)) not in NO_NAME}

    def of(self, name: str) -> list[str]:
        """One name, or one for each ingredient of a combination."""
        found = []
        for part in filter(str.strip, name.split("\\")):
            pieces = [self.of_one(piece) for piece in _CONJUNCTION.split(part)]
            are_drugs = len(pieces) == 1 or all(fold(piece) in self._known for piece in pieces)
            found += pieces if are_drugs else [self.of_one(part)]
        return list(dict.fromkeys(found)) or [name]

    def of_one(self, name: str) -> str:
        """An anion goes by the name of its acid, if that is among the names too."""
        name = self._without_salt(name)
        acid = _acid(key := fold(name))
        return name if acid == key else self._known.get(acid, name)

    def _without_salt(self, name: str) -> str:
        words = name.rstrip(". ").split()
        if len(words) < 2:
            return name.strip()
        keys = [word.casefold().rstrip(",") for word in words]
        is_dry = [at == 0 or not _HYDRATE.fullmatch(key) for at, key in enumerate(keys)]
        if not all(is_dry) and keys[0] != "chloral":
            dry = " ".join(word for word, is_kept in zip(words, is_dry, strict=True) if is_kept)
            return self._without_salt(dry.rstrip(","))
        if len(keys) == 2 and keys[0] in _COUNTER_IONS and keys[1] not in _COUNTER_IONS:
            is_drug = keys[1] in self._known or _acid(keys[1]) in self._known
            is_salt = keys[0] == "sodium" or keys[1].endswith("ate")
            return words[1] if is_drug and is_salt else name.strip()
        salt = list(takewhile(_COUNTER_IONS.__contains__, reversed(keys)))
        stem = " ".join(words[: len(words) - len(salt)]).rstrip(",")
        if not salt or not stem or not self._can_be_moiety(fold(stem), salt):
            return name.strip()
        return stem

    def _can_be_moiety(self, stem: str, salt: list[str]) -> bool:
        if stem.rpartition(" ")[2] in _RADICALS or _CONJUNCTION.search(stem):
            return False
        return _SUPPLEMENTS.isdisjoint(salt) or stem in self._known or _is_generic(stem)


def _is_generic(key: str) -> bool:
    return _GENERIC.fullmatch(key) is not None


def _acid(key: str) -> str:
    """The acid of an anion such as "alendronate". Any other name stays as it is."""
    is_anion = key.endswith("ate") and key not in _SALTS
    return f"{key.removesuffix('ate')}ic acid" if is_anion else key


def moiety_key(name: object) -> str:
    """The key under which the salts of one drug match, whatever other names there are."""
    return _acid(fold(_NO_NAMES.of_one(str(name))))


_NO_NAMES = Moieties([])

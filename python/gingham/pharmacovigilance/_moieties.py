"""From a drug's name to its active moieties: without salts, and with combinations taken apart."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile

from gingham.pharmacovigilance._names import NO_NAME, fold


def _with_multiples(text: str) -> frozenset[str]:
    """Each word, and such forms of it as "dihydrochloride" and "L-malate"."""
    prefixes = "hemi mono sesqui di bi tri tetra penta hexa hepta octa deca dodeca d- l- dl- s-"
    return frozenset(prefix + word for prefix in ["", *prefixes.split()] for word in text.split())


_SOLVATES = _with_multiples("anhydrous ethanolate hemipentahydrate hydrate propanediol")
# Counter-ions and ester groups, which leave the moiety what it is. A dinitrate or a trinitrate is a
# drug of its own.
_SALTS = {"nitrate"} | _with_multiples(
    """
    aceponate acetate acetonide adipate arginine aspartate axetil benzathine benzoate besilate
    besylate bromide butyrate camsilate camsylate caproate carbonate chloride cilexetil cipionate
    citrate cypionate decanoate diethylamine edisilate edisylate embonate enantate enanthate
    epolamine erbumine esilate estolate esylate etabonate etexilate ethylsuccinate fosamil fumarate
    furoate gluconate hbr hcl hippurate hyclate hydrobromide hydrochloride hydrogen iodide
    isethionate isocaproate lactate lactobionate lauroxil lysine malate maleate marboxil medoxomil
    meglumine mesilate mesylate methylsulfate metilsulfate mofetil napsilate napsylate olamine
    oxalate palmitate pamoate phenylpropionate phosphate pidolate pivalate pivoxil polistirex
    probutate propionate proxetil saccharate sodium stearate succinate sulfate sulphate tannate
    tartrate terephthalate tosilate tosylate trifenatate trometamol tromethamine undecanoate
    valerate xinafoate
    """
)
# These are counter-ions too, but also what a supplement is taken for: "CORAL CALCIUM".
_MINERALS = _with_multiples("calcium magnesium potassium strontium zinc")
_COUNTER_IONS = _SALTS | _MINERALS
_REMOVABLE = _COUNTER_IONS | _SOLVATES
# The counter-ions that may come first, as in "SODIUM VALPROATE".
_LEADING = _with_multiples("calcium potassium sodium")
# The salts and esters of these elements and radicals are substances of their own.
_RADICAL = re.compile(
    r"(.* )?(adenosine|alumini?um|ammonium|antimony|barium|bismuth|carbon|cesium|chloral|choline"
    r"|chromi(c|um)|cobalt(ous)?|copper|cupric|diroximel|gallium|glycerol|gold|indium"
    r"|iron|lanthanum|lead|manganese|mercuric|radium|rubidium|selenium|silver|stannous|thallous"
    r"|\w*(basic|ferric|ferrous|(am|benz|but|cet|dec|eth|glycer|laur|phen|prop|tocopher)yl))"
)
# The endings of most generic names. They count only where the other names cannot decide.
_GENERIC = re.compile(
    r"[a-z]{3,}(a[cmn]|ast|ate|e[mn]|ene|ic acid|ide|i[lmnr]|ine|ol|ole|one|opa|oxime)"
)
# The FDA parts ingredients by a backslash. These marks may also stand within one name.
_CONJUNCTION = re.compile(
    r"[/+&]|\b(?:w/|and\b|with\b)|,(?=.*\band\b)(?! and\b)|, and\b", re.IGNORECASE
)
# A drug's number in the WHO's dictionary, as in "ASPIRIN /00002701/", or a solvate of two words.
_APPENDIX = re.compile(r"\s+(/\d{8}/|dimethyl sulfoxide)\.?$", re.IGNORECASE)


class Moieties:
    """The moieties of some names. Where a name has two readings, the other names decide."""

    def __init__(self, names: Iterable[str]) -> None:
        self._known: dict[str, str] = {}
        parts = [part for name in names for part in name.split("\\")]
        self._known = _by_key(map(self._without_salt, parts))
        # Some ingredients, such as clavulanic acid, are only ever taken in combinations.
        pieces = (drug for part in filter(_CONJUNCTION.search, parts) for drug in self._split(part))
        self._known = _by_key(pieces) | self._known

    def of(self, name: str) -> list[str]:
        """One name, or one for each ingredient of a combination."""
        found = [drug for part in name.split("\\") if part.strip() for drug in self._split(part)]
        return list(dict.fromkeys(found)) or [name]

    def of_one(self, name: str) -> str:
        """An anion goes by the name of its acid, if that is among the names too."""
        name = self._without_salt(name)
        is_anion = name.rstrip(". ")[-3:].lower() == "ate"
        return self._known.get(_acid(fold(name)), name) if is_anion else name

    def _split(self, name: str) -> list[str]:
        """A combination has a piece that is a drug here, and none that sounds like no drug."""
        if len(pieces := _CONJUNCTION.split(name)) > 1:
            drugs = list(map(self.of_one, pieces))
            others = [key for key in map(fold, drugs) if key not in self._known]
            if len(others) < len(drugs) and all(map(_GENERIC.fullmatch, others)):
                return drugs
        return [self.of_one(name)]

    def _without_salt(self, name: str) -> str:
        name = _APPENDIX.sub("", name).strip()
        words = name.rstrip(". ").split()
        keys = [word.casefold().rstrip(",") for word in words]
        if len(words) < 2 or _REMOVABLE.isdisjoint(keys):
            return name
        if keys[-1] in _SOLVATES and keys[0] != "chloral":
            return self._without_salt(" ".join(words[:-1]).rstrip(","))
        if len(keys) == 2 and keys[0] in _LEADING and keys[1] not in _COUNTER_IONS:
            is_drug = keys[1] in self._known or _acid(keys[1]) in self._known
            is_salt = keys[0].endswith("sodium") or keys[1].endswith("ate")
            return words[1] if is_drug and is_salt else name
        salt = list(takewhile(_REMOVABLE.__contains__, reversed(keys)))[::-1]
        stem = " ".join(words[: len(words) - len(salt)])
        return stem.rstrip(",") if salt and stem and self._is_salt_of(salt, fold(stem)) else name

    def _is_salt_of(self, salt: list[str], stem: str) -> bool:
        if _RADICAL.fullmatch(stem.rstrip(",")) or _CONJUNCTION.search(stem):
            return False
        if salt[0] == "sodium" and len(salt) > 1:
            # Steroids come as sodium salts of these esters. Sodium chloride is another ingredient.
            return salt[1] in ("phosphate", "succinate", "sulfate", "sulphate")
        if _MINERALS.isdisjoint(salt):
            return True
        is_supplement = len(salt) > 1 or "vitamin" in stem or "calciferol" in stem
        return not is_supplement and (stem in self._known or bool(_GENERIC.fullmatch(stem)))


def _by_key(names: Iterable[str]) -> dict[str, str]:
    return {key: name for name in names if (key := fold(name)) not in NO_NAME}


def _acid(key: str) -> str:
    """The acid of an anion such as "alendronate". Any other name stays as it is."""
    is_anion = key.endswith("ate") and key not in _SALTS
    return f"{key.removesuffix('ate')}ic acid" if is_anion else key


def moiety_key(name: object) -> str:
    """The key under which the salts of one drug match, whatever other names there are."""
    return _acid(fold(_NO_NAMES.of_one(str(name))))


_NO_NAMES = Moieties([])

"""Scores for biclusters and co-clusterings."""

from gingham.metrics._biclusters import consensus as consensus
from gingham.metrics._biclusters import overlap as overlap
from gingham.metrics._biclusters import recovery as recovery
from gingham.metrics._biclusters import relevance as relevance
from gingham.metrics._biclusters import residue as residue
from gingham.metrics._blocks import coclustering_ari as coclustering_ari
from gingham.metrics._blocks import icl as icl

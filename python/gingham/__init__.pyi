from . import datasets as datasets
from . import metrics as metrics
from ._cheng_church import ChengChurch as ChengChurch
from ._floc import FLOC as FLOC
from ._labelled import LabelledMatrix as LabelledMatrix

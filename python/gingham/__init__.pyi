from ._labelled import LabelledMatrix as LabelledMatrix

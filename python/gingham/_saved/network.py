"""The migration of networks that were saved before they had the block models' schema."""

from __future__ import annotations

from gingham._saved.schema import Record

_SCALES = {"graded": "thirds", "scored": "normal scores"}


def in_parts(old: Record) -> Record:
    """Any other solution is left as it is.

    Such a one had one set of labels, a "law" for each partition, and the "form" of its weights.
    """
    if "form" not in old:
        return old

    def partition(saved: Record, scale: str | None) -> Record:
        scores = scale and {"part": "scores", "scale": scale}
        model = saved["law"] | {"part": "network model", "scores": scores}
        fields = {"model": model, "labels": old["labels"], "statistics": saved["statistics"]}
        return {"part": "partition"} | fields

    return {
        "part": "network solution",
        "seen": partition(old["seen"], _SCALES.get(old["form"])),
        "plain": partition(old["plain"], None),
        "constant": old["constant"],
    }

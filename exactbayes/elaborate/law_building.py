"""Laws from their parts."""

from __future__ import annotations

from exactbayes.model.laws import Formula, Law, Mixture, Named, Table, Urn


def size(law: Law) -> int:
    """How many numbers or labels one draw holds."""
    match law:
        case Named() if law.family.size:
            return law.family.size(*law.arguments)
        case Table():
            return len(law.rows[0][0])
        case Formula():
            return len(law.spans)
        case Mixture():
            return size(law.parts[0][1])
        case Urn():
            return size(law.contents)
    return 1


def is_vector(law: Law) -> bool:
    return is_vector(law.parts[0][1]) if isinstance(law, Mixture) else isinstance(law, Named) and bool(law.family.size)

"""Finds the hops that a question can leave unsaid, as "the head of that phone" leaves out its maker."""

from functools import cache

from synthetic.encyclopedia import Memory, Property
from synthetic.paths import Chain

LEAST_WITNESSES = 5


def unspoken_hops(memory: Memory, chain: Chain) -> list[int]:
    """The hops without which the question has no literal answer, and plainly means the same."""
    found = []
    for at, (hop, after) in enumerate(zip(chain.properties, chain.properties[1:], strict=False)):
        is_literal = memory.graph.follow(chain.start, [*chain.path[:at], after.id])
        is_category_error = set(hop.subjects).isdisjoint(after.subjects)
        if not is_literal and (is_category_error or _is_inherited(memory, hop, after)):
            found.append(at)
    return found


@cache
def _is_inherited(memory: Memory, hop: Property, after: Property) -> bool:
    """Whether things mostly have the same `after` as their `hop` has, as a town has its county's country."""
    follow = memory.graph.follow
    both = ((follow(start, [after.id]), follow(start, [hop.id, after.id])) for start in memory.starts[hop.id])
    agreements = [not set(own).isdisjoint(reached) for own, reached in both if own and reached]
    return len(agreements) >= LEAST_WITNESSES and 2 * sum(agreements) > len(agreements)

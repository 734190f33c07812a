"""A measurement with its target, and helpers that create one."""

from typing import NamedTuple


class Measurement(NamedTuple):
    name: str
    value: str
    target: str = ""
    is_met: bool = True

    def __str__(self):
        status = f"{'met' if self.is_met else 'MISSED'}: {self.target}" if self.target else ""
        return f"  {self.name:<62}{self.value:<26}{status}".rstrip()


def measure_rate(name, outcomes, min_rate=None):
    """Return the rate of true `outcomes`, with the optional target `min_rate`."""
    outcomes = list(outcomes)
    hit_count, total = sum(map(bool, outcomes)), len(outcomes)
    value = f"{hit_count:,} of {total:,} ({hit_count / max(total, 1):.1%})"
    if min_rate is None:
        return Measurement(name, value)
    return Measurement(name, value, f"at least {min_rate:.0%}", hit_count >= min_rate * total)


def measure_violations(name, outcomes):
    """Return the number of true `outcomes`, with a target of zero."""
    outcomes = list(outcomes)
    hit_count = sum(map(bool, outcomes))
    return Measurement(name, f"{hit_count:,} of {len(outcomes):,}", "none", hit_count == 0)


def call_procedure(session, procedure, *arguments):
    """Call `og.<procedure>` and return its single row."""
    parameters = {f"p{index}": argument for index, argument in enumerate(arguments)}
    query = f"CALL og.{procedure}({', '.join(f'${name}' for name in parameters)})"
    return session.run(query, parameters).single().data()

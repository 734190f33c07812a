"""A cache of the schema and its sampled values, refreshed as the graph changes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import trio

from boltproxy.agent.schema.samples import TypeSample, sample_type
from boltproxy.agent.schema.selection import SchemaSelector
from boltproxy.agent.schema.summary import TypeName, TypeSummary, summarize_types
from boltproxy.catalog.statistics import Catalog
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.values import Value

_SAMPLING_TIMEOUT_SECONDS = 3.0
_TOTAL_SAMPLED_VALUES = 100_000
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 20, 10_000
_BYTES_PER_NAME, _BYTES_PER_PHRASE = 2000, 400

# Updating a value changes no count, so samples must also expire by age.
_TTL_SECONDS = 600.0
# Up to this size, any change in count triggers resampling; above it, a change of 10%.
_SMALL_TYPE_INSTANCE_COUNT = 1_000


@dataclass(frozen=True)
class SampledSchema:
    """The type summaries, samples and selector for one catalog."""

    catalog: Catalog
    types: Mapping[TypeName, TypeSummary]
    samples: Mapping[TypeName, TypeSample]
    selector: SchemaSelector
    expires_at: float
    overviews: dict[int | None, dict[str, Value]] = field(default_factory=dict)  # by budget

    @property
    def nbytes(self) -> int:
        """The estimated size, including the selector's index of the names and phrases."""
        return sum(
            _BYTES_PER_NAME * (1 + len(sample.summary.properties))
            + _BYTES_PER_PHRASE * len(sample.phrases)
            for sample in self.samples.values()
        )


async def get_sampled_schema(context: ProcedureContext) -> SampledSchema:
    """Return the cached sampled schema, resampling the types that changed or expired."""
    catalog = await context.get_catalog()
    now = trio.current_time()
    cached = context.cache.get(SampledSchema, key := context.role_cache_key)
    if cached and cached.expires_at <= now:
        cached = None
    if cached and cached.catalog is catalog:
        return cached

    types = summarize_types(catalog)
    key_count = sum(len(summary.properties) for summary in types.values())
    sample_size = min(
        max(_TOTAL_SAMPLED_VALUES // max(key_count, 1), _MIN_SAMPLE_SIZE), _MAX_SAMPLE_SIZE
    )
    samples = {}
    for type_name, summary in types.items():
        sample = cached.samples.get(type_name) if cached else None
        if sample is None or _has_drifted(sample.summary, summary):
            # A type not sampled before the timeout has no examples, to avoid slowing every call.
            sample = TypeSample(summary)
            if (remaining_seconds := now + _SAMPLING_TIMEOUT_SECONDS - trio.current_time()) > 0:
                with suppress(TimeoutError):
                    sample = await sample_type(context, summary, sample_size, remaining_seconds)
        samples[type_name] = sample
    if (
        cached
        and cached.catalog.schema_version == catalog.schema_version
        and cached.samples == samples
    ):
        selector = cached.selector
    else:
        selector = SchemaSelector(types, samples)
    expires_at = cached.expires_at if cached else now + _TTL_SECONDS
    sampled_schema = SampledSchema(catalog, types, samples, selector, expires_at)
    if key is not None and not context.transaction.has_written:  # never share uncommitted values
        context.cache.put(key, sampled_schema)
    return sampled_schema


def _has_drifted(previous: TypeSummary, current: TypeSummary) -> bool:
    if current.instance_count <= _SMALL_TYPE_INSTANCE_COUNT:
        return (previous.instance_count, previous.properties) != (
            current.instance_count,
            current.properties,
        )
    return (
        previous.properties.keys() != current.properties.keys()
        or abs(previous.instance_count - current.instance_count) * 10 > previous.instance_count
    )

"""The lifetime of a catalog's pattern index."""

from weakref import ref

from boltproxy.agent.checks.pattern_index import get_pattern_index
from boltproxy.catalog.statistics import Catalog


def test_index_is_reused_and_freed_with_its_catalog():
    catalog = Catalog(nodes={frozenset({"Person"}): 1})
    index_reference = ref(get_pattern_index(catalog))
    assert get_pattern_index(catalog) is index_reference()
    del catalog
    assert index_reference() is None

"""The change log, from which proxies refresh their catalogs and caches."""

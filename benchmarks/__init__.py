"""Benchmark boltproxy against Neo4j and ArcadeDB: `make bench`, or `python -m benchmarks --help`.

`workloads` defines the queries and `graphs` the data. `servers` starts the three servers and
`clients` connects to them. `workload_runner`, `cold_queries` and `concurrent_clients` compare
results and measure latency. `results` computes the ratios, which `report` and `chart` render.

`cliffs` and `features` are separate commands that detect superlinear scaling.
"""

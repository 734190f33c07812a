"""Compile an analyzed AST and a catalog to a logical plan, and that to a physical plan.

`builder.queries.build_plan` turns clauses into the flat list of operators that defines the query's
semantics, and applies the optimizer's rules. The catalog and the `settings` determine only their
order and access paths, never the result. `physical.planner` then assigns each operator to an
executor, and puts as many as it can prove equivalent into one SQL statement.

builder: plan construction
    block                   the operators so far and the variables in scope; name resolution
    match_clause            MATCH: `pattern_graph` reads patterns, and `join_order` orders them
    or_expansion            one branch for each disjunct of an OR
    index_seeks             id and index selection
    projections             WITH and RETURN
    updates                 CREATE, MERGE, SET and REMOVE

optimizer: plan rewrites
    rules                   the ordered rules, whose interface is in `rewriting`
    search_limit_pushdown   pushes a LIMIT into a search procedure
    batch_similarity        computes vector similarity in batches
    vector_top_k            finds the top k by similarity with a nearest-neighbor search
    count_from_catalog      reads counts of whole labels and types from the catalog
    count_pushdown          counts the last hop per input row
    pruning_expand          finds only the end nodes of a variable-length pattern
    path_projection         fetches only the ids of a path
    degree_lookup           reads relationship counts from a precomputed table

physical: assignment to executors
    operators               the physical operators
    planner                 plans an operator sequence, and specializes it for its input
    fragment_selection      the longest prefix that `sql` can translate

sql: translation of operators to SQL
    fragments               a compiled statement, built by `translation` with a `select_builder`
    patterns                scans and expansions; `variable_length` for quantified patterns
    expressions             scalar expressions, with `comparisons` and `aggregation`
    speculation             translations that are valid only for the expected types
    parameters              encoding of bind parameters; `parameter_types` infers their types
    result_columns          the columns that a statement returns, and their decoding
    tree, typed_expression  the SQL syntax tree, and expressions with their types

logical: plan representation and analysis
    plan                    an optimized plan with its analyses
    operators               the logical operators
    rule_operators          the operators that only rules introduce, and `Choose`
    internal_expressions    expressions that have no Cypher syntax
    inheritance             expansion of declared subtypes
    required_properties     which properties of each variable are read
    joins                   equi-joins that no index serves
    estimates               cardinality estimates from the catalog
    cost                    the estimated rows of all operators
    plan_format             operator details for EXPLAIN
"""

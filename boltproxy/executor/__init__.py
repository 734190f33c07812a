"""Execute a plan in batches of rows. This package defines the semantics of Cypher.

Start at `query`, which returns a plan's records, and `pipeline`, which interprets physical plans.

Execution
    prepared_plan           a plan with its physical plans and closures, cached between executions
    context                 the execution context: row and column batches, expression evaluation
    input_batch             the rows and bind parameters for which a plan is specialized
    sql_fragment            an operator sequence executed as one SQL statement

Expressions
    expressions             compiles an expression to a closure over a row
    graph_expressions       label tests, and expressions that the planner derives from patterns
    in_list                 IN, for a long list

Read operators
    relational_operators    filter, bind, unwind, aggregate, sort and slice
    subqueries              OPTIONAL MATCH, CALL, FOREACH and UNION
    hash_join               hash join on an equality that SQL cannot evaluate
    procedure_call          calls procedures, whose interface is in `procedure`
    count_operators         counts computed without materializing rows
    batch_similarity        vector similarity scores
    vector_top_k            top-k by similarity, from the vectors in `cache.search`
    load_csv                LOAD CSV, using `url_reader` and `csv_records` (the dialect)

Traversal operators, which expand one iteration at a time through `neighbor_reader`
    variable_length_expand  every path of a variable-length pattern
    pruning_expand          only the end nodes, using `reachability`
    shortest_path           only the shortest paths, using `shortest_path_search`, which runs the
                            algorithms in `breadth_first` and `k_shortest_paths`

Write operators
    updates                 CREATE, SET, REMOVE and DELETE
    merges                  MERGE
    set_items               their shared assignments; `refresh_after_lock` follows their locks
    batch_evaluation        values that can be computed for a whole batch before its writes
    inner_transactions      CALL ... IN TRANSACTIONS
    write_retry             retries failed optimistic execution, as in `subquery_batching`

EXPLAIN and PROFILE
    explain                 the physical plan as a tree, with its run-time choices resolved
    profile                 each operator's row count and time
"""

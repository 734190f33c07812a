"""Execute writes optimistically, and retry from a savepoint on a conflict.

MERGE assumes that no other transaction is creating the same key. After a unique violation the other
entity is already committed, so the retry matches it. A writing procedure may run a MERGE. A
subquery assumes that its invocations can be batched.
"""

from collections.abc import Awaitable, Callable, Hashable

from boltproxy.cypher import ast
from boltproxy.errors import StatusError
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.writes.subquery_batching import SubqueryConflictError
from boltproxy.planner.logical import operators as ops
from boltproxy.status import Status
from boltproxy.store.write.transaction import ConcurrentDeleteError
from boltproxy.store.write.writer import UniqueViolationError

_MAX_UNIQUE_VIOLATIONS = 100


async def run_with_retry[T](
    execution: ExecutionContext, root: ast.SyntaxNode, write: Callable[[], Awaitable[T]]
) -> T:
    """Call `write`, which executes the operators under `root`, and flush its changes.

    Retries after a subquery conflict or a retryable unique violation. Returns the result of
    `write`.
    """
    writer = await execution.transaction.get_writer()
    has_merge, has_writing_subquery = execution.prepared.get_cached_analysis(
        _find_optimistic_writes, root
    )
    savepoint = writer.create_savepoint() if has_merge or has_writing_subquery else None
    violation_keys: set[Hashable] = set()
    execution.can_batch_subqueries = has_writing_subquery
    try:
        while True:
            try:
                result = await write()
                await writer.flush()
                return result
            except SubqueryConflictError:
                execution.can_batch_subqueries = False
            except UniqueViolationError as violation:
                # A repeated violation is caused by the query itself, unless another entity now
                # holds the value. Entities that the query creates have a new id in each retry.
                is_own_entity = writer.has_lock(violation.entity, violation.existing_id)
                violation_key = (
                    violation.conflict_key,
                    None if is_own_entity else violation.existing_id,
                )
                is_non_retryable = (
                    violation_key in violation_keys or len(violation_keys) == _MAX_UNIQUE_VIOLATIONS
                )
                if not has_merge or is_non_retryable or execution.transaction.has_autonomous_commit:
                    raise
                violation_keys.add(violation_key)
            except StatusError as error:
                if writer.saw_concurrent_delete and error.status is Status.ENTITY_NOT_FOUND:
                    raise ConcurrentDeleteError(error) from error
                raise
            assert savepoint
            await writer.rollback_to(savepoint)
    finally:
        execution.can_batch_subqueries = False


def _find_optimistic_writes(root: ast.SyntaxNode) -> tuple[bool, bool]:
    """Return whether `root` may run a MERGE, and whether it has a writing subquery."""
    nodes = list(ast.walk_tree(root))
    has_merge = any(
        type(node) is ops.Merge or (type(node) is ops.CallProcedure and node.writes)
        for node in nodes
    )
    return has_merge, any(type(node) is ops.Apply and ops.has_writes(node) for node in nodes)

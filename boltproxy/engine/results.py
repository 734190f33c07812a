"""A query's records and summary, including automatic notifications."""

from collections.abc import AsyncGenerator, Mapping, Sequence

from boltproxy.agent.strict import check_empty_result
from boltproxy.engine.interface import Record, Summary
from boltproxy.engine.plan_cache import AnalyzedStatement
from boltproxy.engine.query_context import QueryContext
from boltproxy.errors import Notification
from boltproxy.postgres.connection import PostgresNotice
from boltproxy.values import Value


class EngineResult:
    def __init__(
        self,
        context: QueryContext,
        statement: AnalyzedStatement,
        parameters: Mapping[str, Value],
        records: AsyncGenerator[Sequence[Record]] | None,
        summary: Summary,
        auto_commit: bool,
    ) -> None:
        """Wrap the `records` of `statement`. `summary` is complete when they are exhausted.

        With `auto_commit` the query ends only with its transaction, because the commit may fail.
        """
        self.columns: Sequence[str] = statement.checked.columns
        self._context = context
        self._statement = statement
        self._parameters = parameters
        self._records = records
        self._summary = summary
        self._auto_commit = auto_commit
        self._is_empty_read = (
            bool(records and self.columns) and statement.is_query and summary.query_type == "r"
        )

    async def fetch_batch(self) -> Sequence[Record]:
        try:
            batch = await anext(self._records, None) if self._records else None
        except Exception as error:
            await self._context.record_failure(error)
            raise
        if batch:
            self._context.monitor.count_rows(len(batch))
            self._is_empty_read = False
        return batch or ()

    async def get_summary(self) -> Summary:
        context, summary, transaction = self._context, self._summary, self._context.transaction
        try:
            notifications = await context.get_notifications(self._statement)
            notices = map(_to_notification, transaction.take_notices())
            summary.notifications = (*summary.notifications, *notifications, *notices)
            is_strict = context.state.settings.strict or context.monitor.limits.strict
            if is_strict and context.has_unrestricted_access and self._is_empty_read:
                await check_empty_result(context, self._statement.text, self._parameters)
        except Exception as error:
            await context.record_failure(error)
            raise
        if not self._auto_commit:
            if not transaction.has_written:
                await transaction.release()
            context.monitor.finish_query()
        return summary

    async def close(self) -> None:
        if self._records:
            await self._records.aclose()


def _to_notification(notice: PostgresNotice) -> Notification:
    is_warning = notice.severity == "WARNING"
    return Notification(
        "Neo.ClientNotification.PostgreSQL." + ("Warning" if is_warning else "Notice"),
        "01000" if is_warning else "03000",
        notice.message,
        " ".join(filter(None, (notice.message, notice.detail, notice.hint))),
        "WARNING" if is_warning else "INFORMATION",
    )

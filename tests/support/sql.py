"""SQL helpers for a `Connection`."""

import trio


async def fetch_value(connection, sql, *parameters):
    """Return the single value of `sql`, as text."""
    ((cell,),) = (await connection.execute(sql, parameters)).to_rows()
    return cell and cell.decode()


async def fetch_backend_pid(connection):
    return await fetch_value(connection, "SELECT pg_backend_pid()")


async def terminate_backend(observer, backend_pid):
    assert await fetch_value(observer, "SELECT pg_terminate_backend($1, 10000)", backend_pid) == "t"


async def wait_for_pg_sleep(observer, backend_pid):
    """Wait until the backend `backend_pid` is executing `pg_sleep`."""
    wait_event_query = "SELECT wait_event FROM pg_stat_activity WHERE pid = $1"
    with trio.fail_after(30):
        while await fetch_value(observer, wait_event_query, backend_pid) != "PgSleep":
            await trio.sleep(0.002)

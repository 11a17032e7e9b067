"""Keeping a free query on PostgreSQL from what a read-only transaction still allows: files and other servers.

`SET ROLE` would not hold a superuser, since a query can call `set_config` to get the role back. Inside a
security-definer function the server forbids that, so a superuser's query runs in two temporary ones.
"""

import re
from typing import Any

import psycopg

from langchain_reach.core.errors import ErrorKind, ToolFailure

_READER = "pg_read_all_data"

_FUNCTIONS = f"""
CREATE FUNCTION pg_temp.reach_open(query text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE single refcursor;
BEGIN
    OPEN single FOR EXECUTE query;  -- unlike EXECUTE, this refuses several statements
    CLOSE single;
    EXECUTE 'DECLARE reach NO SCROLL CURSOR FOR ' || query;
END $$;
CREATE FUNCTION pg_temp.reach_fetch(most int) RETURNS SETOF text LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE source refcursor := 'reach'; one record;
BEGIN
    FOR i IN 1..most LOOP
        FETCH source INTO one;
        EXIT WHEN NOT FOUND;
        RETURN NEXT one::text;
    END LOOP;
END $$;
ALTER FUNCTION pg_temp.reach_open OWNER TO {_READER};
ALTER FUNCTION pg_temp.reach_fetch OWNER TO {_READER};
SET row_security = off;  -- an error, rather than fewer rows than the account itself would see
"""

# What the account could do, also after changing to any role that it belongs to.
_POWERS = """
WITH roles AS (SELECT * FROM pg_roles WHERE pg_has_role(coalesce(%s::name, session_user), oid, 'MEMBER'))
SELECT 'act as the privileged role ' || rolname FROM roles WHERE rolsuper OR rolreplication
UNION ALL
SELECT 'call ' || proname FROM pg_proc, roles
WHERE proname ~ '^(pg_(read_(binary_)?file|ls_dir|stat_file|file_(write|rename|unlink))|lo_(im|ex)port|dblink.*)$'
  AND has_function_privilege(roles.oid, pg_proc.oid, 'EXECUTE')
LIMIT 1
"""

_MEDDLING = re.compile(r'\b(pg_(?:terminate|cancel)_backend|pg_logical_emit_message)"?\s*\(', re.IGNORECASE)
# Before version 16, set_config can lift read-only. The rollback undoes any write but that to a sequence.
# So it is refused by name, with the ways to spell a name differently or to run a string as SQL.
_LIFTING = re.compile(
    r'\b(set_config|query_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby|xpath_table)\b|\bU&"', re.IGNORECASE
)


def check_query(sql: str, server_version: int) -> None:
    """Refuse the few things that the server would let a read-only transaction do."""
    if found := _MEDDLING.search(sql) or (server_version < 160000 and _LIFTING.search(sql)):
        raise ToolFailure(ErrorKind.REJECTED, f"A read-only query cannot use {found[1] or found[0]}.")


def confine(db: psycopg.Connection[Any]) -> bool:
    """Prepare a connection for free queries, or refuse it. True if they must go through the functions."""
    query = "SELECT rolsuper AND NOT pg_is_in_recovery() FROM pg_roles WHERE rolname = session_user"
    lowered = db.info.server_version >= 140000 and db.execute(query).fetchone() == (True,)
    if power := db.execute(_POWERS, [_READER if lowered else None]).fetchone():
        raise ToolFailure(
            ErrorKind.REJECTED,
            f"Free queries are off, because one could {power[0]}, which a read-only transaction does not prevent. "
            "An administrator must revoke that (also from PUBLIC), or give this target an account that can only read.",
        )
    if lowered:
        db.execute(f"BEGIN READ WRITE; {_FUNCTIONS} COMMIT")
    return lowered

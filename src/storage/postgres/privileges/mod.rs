//! Keeps a table from the roles that default privileges give every new table to. Whoever can write
//! to it can forge events.

use super::Table;
use super::driver::Connection;
use crate::storage::StoreError;

const CLOSE_NEW_TABLE: &str = include_str!("close_new_table.sql");
const FIND_DEFAULT_GRANTS: &str = include_str!("find_default_grants.sql");

/// `{tables}` in `sql` stands for the oids of the component's tables. One that is missing is `NULL`.
fn for_tables(sql: &str, table: &Table) -> String {
    let oid = |name| format!("to_regclass('{name}')");
    let oids: Vec<_> = table.all_quoted().into_iter().map(oid).collect();
    sql.replace("{tables}", &format!("ARRAY[{}]::oid[]", oids.join(", ")))
}

/// Follows the statements that create `table`, when all its grants are from default privileges.
pub(super) fn closing_sql(table: &Table) -> String {
    for_tables(CLOSE_NEW_TABLE.trim_end(), table)
}

/// Revokes the default grants that an existing table has, or else refuses the table.
pub(super) async fn close(
    connection: &mut dyn Connection,
    table: &Table,
    may_change: bool,
) -> Result<(), StoreError> {
    let found = connection.script(&for_tables(FIND_DEFAULT_GRANTS, table)).await?.concat();
    let [revokes, is_owner] = &found[..] else { return Ok(()) };
    let table = table.name();
    if !may_change || is_owner != "t" {
        return Err(StoreError::invalid_config(format!(
            "default privileges let other roles read or forge the events in {table}; as the \
             table's owner, run `{revokes}`"
        )));
    }
    connection.script(revokes).await?;
    tracing::info!(table, revokes, "revoked the grants that default privileges had made");
    Ok(())
}

/// Refuses a role that would fail every call. One that only reads can still look after the table.
pub(super) async fn check_access(
    connection: &mut dyn Connection,
    table: &Table,
) -> Result<(), StoreError> {
    const MISSING_GRANT: &str = "
        SELECT format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %I', string_agg(oid::regclass::text, ', '), current_user)
        FROM unnest({tables}) AS oid WHERE NOT has_table_privilege(oid, 'SELECT') HAVING count(*) > 0";
    let Some(grant) = connection.script(&for_tables(MISSING_GRANT, table)).await?.concat().pop()
    else {
        return Ok(());
    };
    Err(StoreError::invalid_config(format!(
        "this role has no access to {}; as the table's owner, run `{grant}`",
        table.name()
    )))
}

//! The SQL that creates or migrates a component's tables, and the comment that records their version.
//!
//! That comment is on the first table. It travels with a schema-only dump, and any role can read it.

use super::{Table, privileges};
use crate::storage::migration::check_version;
use crate::storage::{Schema, StoreError, StoreErrorKind};

/// Release 0.2.0 left the table's comment at 1, and put this and the version on the column `key`.
const KEY_COMMENT: &str = "hookproof schema version ";

impl Schema {
    /// Creates the tables at this release's version.
    pub(crate) fn creation_sql(&self, table: &Table) -> String {
        format!("{}{}\n", self.sql_from(table, 0), privileges::closing_sql(table))
    }

    /// Brings the tables from version `from` to this release's. Empty if there is nothing to do.
    ///
    /// It is one statement, so that no tool can apply a part of it.
    pub(crate) fn migration_sql(&self, table: &Table, from: u32) -> Result<String, StoreError> {
        if from == 0 {
            return Err(StoreError::invalid_config(
                "schema versions start at 1; a new table needs the schema's SQL",
            ));
        }
        if i64::from(from) >= self.version() {
            return Ok(String::new());
        }
        Ok(format!(
            "DO $migration$ BEGIN\n\n{}END $migration$;\n",
            self.sql_from(table, from.into())
        ))
    }

    fn sql_from(&self, table: &Table, version: i64) -> String {
        let scripts = table.sql(&self.scripts_from(version).join("\n"));
        let (name, component, version) = (table.quoted(), self.component, self.version());
        format!("{scripts}\nCOMMENT ON TABLE {name} IS 'hookproof {component} {version}';\n")
    }

    /// The version of an existing table, from its two comments.
    pub(super) fn read_version(
        &self,
        table: &Table,
        table_comment: &str,
        key_comment: &str,
    ) -> Result<i64, StoreError> {
        let (place, component) = (format!("the table {}", table.quoted()), self.component);
        let number =
            |comment: &str, prefix: &str| comment.strip_prefix(prefix)?.parse::<i64>().ok();
        let Some(on_table) = number(table_comment, &format!("hookproof {component} ")) else {
            let message = format!(
                "{place} lacks the comment that marks it as hookproof's {component} table; \
                 choose another name, or apply all of the schema's SQL. It was left untouched"
            );
            return Err(StoreError::of(StoreErrorKind::Corrupt, message));
        };
        let version = number(key_comment, KEY_COMMENT).unwrap_or(on_table).max(on_table);
        check_version(&place, version, self.version()).map(|()| version)
    }
}

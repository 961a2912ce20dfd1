use super::DURABLE;
use crate::storage::{Schema, StoreError};

/// The checked name of a component's first table, which is the only outside text that is ever put
/// into SQL. The names of its other tables, its indexes and its functions start with it.
pub(crate) struct Table {
    /// As the user gave it.
    name: String,
    default_names: &'static [&'static str],
}

impl Table {
    pub(crate) fn new(name: &str, schema: &Schema) -> Result<Self, StoreError> {
        check_name(name)?;
        Ok(Self { name: name.to_owned(), default_names: schema.tables })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn quoted(&self) -> String {
        quote(&self.name)
    }

    /// All of the component's tables.
    pub(super) fn all_quoted(&self) -> Vec<String> {
        self.default_names.iter().map(|name| self.sql(name)).collect()
    }

    /// `statement` has the default names, so that it can be pasted into `psql`. This puts in the real
    /// ones. A name in double quotes gets no schema, as an index's must not.
    pub(crate) fn sql(&self, statement: &str) -> String {
        let mut pieces = statement.split(self.default_names[0]);
        let mut sql = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(is_plain);
            let name = [&self.name, &piece[..piece.len() - rest.len()]].concat();
            match sql.ends_with('"') {
                true => sql.push_str(name.rsplit('.').next().unwrap_or_default()),
                false => sql.push_str(&quote(&name)),
            }
            sql.push_str(rest);
        }
        sql.replace("{durable}", DURABLE)
    }
}

/// A name leaves 15 of PostgreSQL's 63 bytes for a suffix.
pub(super) fn check_name(name: &str) -> Result<(), StoreError> {
    let is_valid = |part: &str| (1..=48).contains(&part.len()) && part.chars().all(is_plain);
    if name.split('.').count() <= 2 && name.split('.').all(is_valid) {
        return Ok(());
    }
    // Not quoted, since it could be the URL.
    Err(StoreError::invalid_config(
        "the table's name must be `name` or `schema.name`, each of 1 to 48 lowercase letters, \
         digits and `_`",
    ))
}

pub(super) fn quote(checked_name: &str) -> String {
    format!("\"{}\"", checked_name.replace('.', "\".\""))
}

fn is_plain(char: char) -> bool {
    matches!(char, 'a'..='z' | '0'..='9' | '_')
}

use rusqlite::Connection;

use crate::storage::Schema;

/// A sweep visits this many rows, which is several times what is written between two sweeps.
pub(crate) const SWEEP_ROWS: i64 = 2000;

/// Deletes a bounded number of expired rows. It is given the time, as jobs are.
pub(super) type Sweep = Box<dyn FnMut(&Connection, i64) -> rusqlite::Result<()> + Send>;

/// What a store or an inbox tells the connection about its tables. Several components, and the
/// user's own tables, can share a file.
pub(crate) struct Component {
    pub(crate) schema: &'static Schema,
    /// For a new file. A commit writes whole pages, so short rows are quicker in small ones.
    pub(crate) page_size: i64,
    /// Gives each connection the settings and the functions that the component's SQL needs.
    pub(crate) prepare: fn(&Connection) -> rusqlite::Result<()>,
    pub(crate) sweep: Sweep,
}

//! Finds events.

use crate::delivery::{Delivery, Key};
use crate::inbox::entry::Entry;
use crate::inbox::event::row_id;
use crate::inbox::filter::Filter;
use crate::inbox::handle::Inbox;
use crate::inbox::search;
use crate::storage::StoreError;

const MAX_PAGE: usize = 1000;
const COUNTED_AT_ONCE: i64 = 20_000;

impl Inbox {
    /// Returns one page of the events that meet `filter`, in the order of their [entry
    /// ids](Entry::id).
    ///
    /// The page holds only entries whose id is above `after`. Pass 0 for the first page, and the
    /// last entry's id for the next page. A page has at most `limit` entries, and never more than
    /// 1,000.
    ///
    /// A filter with an event id, a tenant or a time uses an index.
    ///
    /// # Errors
    ///
    /// Returns an error if the database fails or times out.
    ///
    /// # Examples
    ///
    /// ```
    /// use hookproof::inbox::Filter;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
    /// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
    /// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
    /// # let inbox = hookproof::inbox::Inbox::sqlite(":memory:").await?;
    /// # inbox.accept(stripe.delivery(&event.id("evt_1"))).await?;
    /// let entries = inbox.find(&Filter::new().event_id("evt_1"), 0, 10).await?;
    /// for entry in &entries {
    ///     println!("{:?} after {:?}", entry.state(), entry.history());
    /// }
    /// # assert_eq!(entries.len(), 1);
    /// # Ok(()) }
    /// ```
    pub async fn find(
        &self,
        filter: &Filter,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        let (tables, limit) = (&*self.tables, limit.min(MAX_PAGE) as i64);
        search::page(tables, filter, row_id(after), limit, |s| tables.entries(s)).await
    }

    /// Returns the entry with this dedup key, or `None` if the inbox has no such entry.
    ///
    /// [`Key::for_event`] makes a key from an event's id.
    ///
    /// # Errors
    ///
    /// Returns an error if the database fails or times out.
    pub async fn lookup(&self, key: &Key) -> Result<Option<Entry>, StoreError> {
        let known = self.tables.known(key.clone()).await?;
        let Some(id) = known.and_then(|known| known.id).map(i64::cast_unsigned) else {
            return Ok(None);
        };
        Ok(self.find(&Filter::new().entry_ids(id..=id), 0, 1).await?.pop())
    }

    /// Returns the stored delivery of the entry `id`, including its body.
    ///
    /// Returns `None` if there is no such entry, or if the event is finished and its body is no
    /// longer [kept](Self::keep_bodies).
    ///
    /// # Errors
    ///
    /// Returns an error if the database fails or times out, or if the stored delivery is damaged.
    pub async fn delivery(&self, id: u64) -> Result<Option<Delivery>, StoreError> {
        let stored = self.tables.delivery(row_id(id)).await?;
        stored.map(|stored| stored.into_delivery(None)).transpose()
    }

    /// Returns how many events meet `filter`.
    ///
    /// # Errors
    ///
    /// Returns an error if the database fails or times out.
    pub async fn count(&self, filter: &Filter) -> Result<u64, StoreError> {
        let (tables, mut count, mut after) = (&*self.tables, 0, 0);
        loop {
            let ids =
                search::page(tables, filter, after, COUNTED_AT_ONCE, |s| tables.ids(s)).await?;
            count += ids.len() as u64;
            match ids.get(COUNTED_AT_ONCE as usize - 1) {
                Some(last) => after = *last,
                None => return Ok(count),
            }
        }
    }
}

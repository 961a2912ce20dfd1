//! Finishes an event in the transaction that holds its work.

use std::sync::atomic::Ordering::Relaxed;

use crate::delivery::Delivery;
use crate::inbox::handle::Inbox;
use crate::inbox::tables::Lease;
use crate::storage::postgres::sqlx_0_9::spoil;
use crate::storage::{StoreError, StoreErrorKind};

impl Inbox {
    /// Marks the event as done inside your `transaction`, so that the work in that transaction
    /// commits exactly once.
    ///
    /// Call this method in a worker's handler, and then commit. After the call, only the commit
    /// finishes the event. If the handler returns `Ok` without committing, the attempt has failed.
    ///
    /// Requires the feature `sqlx-0_9`.
    ///
    /// # Errors
    ///
    /// Returns [`LeaseLost`](StoreErrorKind::LeaseLost) if another worker has taken the event over,
    /// or if the event was erased. The transaction can then no longer commit.
    ///
    /// Also returns an error if the statement fails, if the inbox is not in PostgreSQL, or if
    /// `delivery` did not come from a worker.
    ///
    /// # Examples
    ///
    /// ```
    /// use hookproof::{Delivery, HandlerError, inbox::Inbox};
    /// use sqlx::PgPool;
    ///
    /// async fn work(pool: PgPool, inbox: Inbox, delivery: Delivery) -> Result<(), HandlerError> {
    ///     let mut transaction = pool.begin().await?;
    ///     sqlx::query("UPDATE stats SET events = events + 1").execute(&mut *transaction).await?;
    ///     inbox.finish_in(&mut transaction, &delivery).await?;
    ///     Ok(transaction.commit().await?)
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
    /// # let database_url = std::env::var("HOOKPROOF_TEST_POSTGRES")?;
    /// # let pool = PgPool::connect(&database_url).await?;
    /// # let options = hookproof::dedup::PostgresOptions::sqlx(pool.clone());
    /// # let inbox = Inbox::postgres(options.table("finish_in_example")).await?;
    /// # let create = "CREATE TABLE IF NOT EXISTS stats AS SELECT 0 AS events";
    /// # sqlx::query(create).execute(&pool).await?;
    /// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
    /// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
    /// # inbox.accept(stripe.delivery(&event)).await?;
    /// # let done_before = inbox.counts().await?.done();
    /// let handle = inbox.clone();
    /// let worker = inbox.worker(move |delivery| work(pool.clone(), handle.clone(), delivery));
    /// worker.run_until_idle().await?;
    /// # assert_eq!(inbox.counts().await?.done(), done_before + 1);
    /// # Ok(()) }
    /// ```
    pub async fn finish_in(
        &self,
        transaction: &mut sqlx::PgTransaction<'_>,
        delivery: &Delivery,
    ) -> Result<(), StoreError> {
        let Some(hold) = delivery.0.run.as_ref().map(|run| &run.hold) else {
            return Err(StoreError::invalid_config(
                "`finish_in` takes the delivery that a worker gave to its handler; behind a \
                 receiver, use `PostgresStore::first_time_in`",
            ));
        };
        hold.awaits_commit.store(true, Relaxed);
        if !self
            .tables
            .commit_in(transaction, Lease { event: hold.event, owner: hold.owner })
            .await?
        {
            spoil(transaction).await;
            let message = "this worker no longer holds the event, so its transaction cannot commit: \
                           the lease was taken over, or the event was erased or is finished already";
            return Err(StoreError::of(StoreErrorKind::LeaseLost, message));
        }
        Ok(())
    }
}

//! Tells other processes that the table has work, with `LISTEN` and `NOTIFY`.

use std::future::poll_fn;
use std::time::Duration;

use tokio::sync::watch;
use tokio_postgres::AsyncMessage;

use super::{Database, describe};
use crate::storage::StoreError;

const LOG_TARGET: &str = "hookproof::database::postgres::listen";
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

impl Database {
    /// A failure is only logged. Workers also look for work by themselves, so it costs only time.
    pub(crate) async fn notify(&self) {
        let sent = self.query("SELECT pg_notify('hookproof', $1)", &[&self.table.quoted()]).await;
        if let Err(error) = sent {
            tracing::debug!(target: LOG_TARGET, error = error.to_string(), "notifying the workers failed");
        }
    }

    /// Marks `changes` on each notice for this table, on a connection of its own. It never returns.
    pub(crate) async fn listen(&self, changes: &watch::Sender<()>) {
        loop {
            if let Err(error) = self.listen_once(changes).await {
                tracing::debug!(target: LOG_TARGET, error = error.to_string(), "listening for new events failed");
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn listen_once(&self, changes: &watch::Sender<()>) -> Result<(), StoreError> {
        let (client, mut connection) = self.connect_outside_pool().await?;
        let subscribe = async {
            client.batch_execute("LISTEN hookproof").await?;
            // Work may have come while nobody listened.
            changes.send_replace(());
            std::future::pending().await
        };
        let receive = async {
            while let Some(message) = poll_fn(|cx| connection.poll_message(cx)).await {
                if let AsyncMessage::Notification(notice) = message?
                    && notice.payload() == self.table.quoted()
                {
                    changes.send_replace(());
                }
            }
            Ok(())
        };
        tokio::select! {
            result = subscribe => result,
            result = receive => result,
        }
        .map_err(describe)
    }
}

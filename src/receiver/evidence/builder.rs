//! The builder's methods that keep requests.

use std::time::Duration;

use super::keeper::Keeper;
use crate::inbox::Inbox;
use crate::receiver::ReceiverBuilder;

impl<State> ReceiverBuilder<State> {
    /// Keeps in `inbox` the requests that a wrong or outdated secret may have refused, so that they can be
    /// [recovered](crate::Receiver::recover) once the receiver has the right one.
    ///
    /// Such a request still gets its refusal, and never runs unless it verifies. Pass the same `Inbox`
    /// value that accepts this receiver's deliveries, with all its options. [The
    /// guide](crate::manual::recovery) says what is kept, and within which limits.
    ///
    /// Finish the builder with [`verify_only`](Self::verify_only). Requires an inbox's feature.
    ///
    /// # Examples
    ///
    /// ```
    /// use hookproof::testing::{TestSender, samples};
    /// use hookproof::{Receiver, Verifier, senders};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
    /// # let inbox = hookproof::inbox::Inbox::sqlite(":memory:").await?;
    /// let outdated = Verifier::new(senders::dosya(), "whsec_5f0c9b7d2e8a41c6")?;
    /// let receiver = Receiver::builder(outdated).scope("files").keep_refused(&inbox).verify_only();
    /// let service = receiver.service(inbox.handler());
    ///
    /// let dosya = TestSender::new(senders::dosya());
    /// assert_eq!(dosya.send(&service, "/hook", &samples::dosya_file_uploaded()).await.status(), 401);
    ///
    /// receiver.replace_verifier(dosya.verifier())?;
    /// receiver.recover().await?; // This would also happen by itself.
    /// assert_eq!(inbox.counts().await?.pending(), 1);
    /// # Ok(()) }
    /// ```
    pub fn keep_refused(mut self, inbox: &Inbox) -> Self {
        self.settings.keeper = Some(Keeper::new(inbox.clone()));
        self
    }

    /// Makes an inbox keep each event's signature and body for `time` after the event has finished, as
    /// proof of what the sender sent.
    ///
    /// [`Delivery::signed_request`](crate::Delivery::signed_request) then returns the request, and
    /// `hookproof inbox show --request` writes it to a file. Requires an inbox's feature.
    ///
    /// Finishing the builder panics if the sender sends a credential and signs nothing.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
    /// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
    /// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
    /// # let (inbox, verifier, id) = (hookproof::inbox::Inbox::sqlite(":memory:").await?, stripe.verifier(), 1);
    /// let builder = hookproof::Receiver::builder(verifier.clone()).scope("billing");
    /// let receiver = builder.keep_signatures(Duration::from_secs(180 * 24 * 3600)).verify_only();
    /// # stripe.send(&receiver.service(inbox.handler()), "/hook", &event).await;
    /// # inbox.worker(|_| async { Ok(()) }).run_until_idle().await?;
    ///
    /// // Months later:
    /// let delivery = inbox.delivery(id).await?.ok_or("it is no longer kept")?;
    /// let kept = delivery.signed_request().ok_or("it has no kept signature")?;
    /// verifier.verify_request(kept.request(), kept.received_at())?;
    /// # Ok(()) }
    /// ```
    pub fn keep_signatures(mut self, time: Duration) -> Self {
        self.settings.keeps_signatures = Some(time);
        self
    }
}

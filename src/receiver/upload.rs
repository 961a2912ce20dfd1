//! Reads unverified bodies within one budget of bytes.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::future::poll_immediate;
use http_body::Body;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::base::lock;
use crate::scheme::OutcomeKind;

/// An upload is making progress if it has grown by this fraction within this time. A trickle is not.
const PROGRESS_FRACTION: usize = 64;
const PROGRESS_TIME: Duration = Duration::from_secs(2);
/// Bounds the search for an upload to evict.
const MAX_SPARED: usize = 64;

pub(super) struct Uploads {
    budget: usize,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    total: usize,
    next_serial: u64,
    /// Oldest first, each with the bytes charged to it.
    open: BTreeMap<u64, (usize, Arc<Buffer>)>,
}

/// Shared with the ledger, so that evicting frees the memory at once and not at the next poll.
#[derive(Default)]
struct Buffer {
    bytes: Mutex<Vec<u8>>,
    last_progress: Mutex<Option<Instant>>,
    evicted: Notify,
}

struct Upload<'a> {
    uploads: &'a Uploads,
    serial: u64,
    buffer: Arc<Buffer>,
    limit: usize,
    len: usize,
    len_at_last_progress: usize,
    capacity: usize,
}

impl Uploads {
    pub(super) fn new(budget: usize) -> Self {
        Self { budget, ledger: Mutex::default() }
    }

    /// A body that comes in one piece is never copied or charged, so nothing can crowd it out.
    pub(super) async fn read(
        &self,
        mut body: Pin<&mut impl Body>,
        limit: usize,
    ) -> Result<Bytes, OutcomeKind> {
        let first = next_chunk(body.as_mut()).await?;
        match first {
            None => Ok(Bytes::new()),
            Some(first) if first.len() > limit => Err(OutcomeKind::TooLarge),
            Some(first) if body.is_end_stream() => Ok(first),
            // Not every body can tell that it has ended without being read once more.
            Some(first) => match poll_immediate(next_chunk(body.as_mut())).await.transpose()? {
                Some(None) => Ok(first),
                second => {
                    let arrived = [Some(first), second.flatten()];
                    Box::pin(self.open(limit).read_rest(arrived, body)).await
                }
            },
        }
    }

    fn open(&self, limit: usize) -> Upload<'_> {
        let mut ledger = lock(&self.ledger);
        let (serial, buffer) = (ledger.next_serial, Arc::<Buffer>::default());
        ledger.next_serial += 1;
        ledger.open.insert(serial, (0, buffer.clone()));
        Upload {
            uploads: self,
            serial,
            buffer,
            limit,
            len: 0,
            len_at_last_progress: 0,
            capacity: 0,
        }
    }
}

impl Ledger {
    /// The oldest upload that is not spared. Without sparing any, steady arrivals would each evict
    /// the upload that is closest to its end, and none would finish.
    fn next_to_evict(&self, spared_bytes: usize) -> Option<u64> {
        let (mut spared, mut bytes) = (0, 0);
        let evicted = self.open.iter().find(|(_, (charged, buffer))| {
            let has_room = spared == 0 || (spared < MAX_SPARED && bytes + charged <= spared_bytes);
            (spared, bytes) = (spared + 1, bytes + charged);
            !(has_room
                && lock(&buffer.last_progress).is_some_and(|at| at.elapsed() < PROGRESS_TIME))
        });
        evicted.map(|(serial, _)| *serial)
    }
}

impl Upload<'_> {
    async fn read_rest(
        mut self,
        arrived: [Option<Bytes>; 2],
        mut body: Pin<&mut impl Body>,
    ) -> Result<Bytes, OutcomeKind> {
        arrived.into_iter().flatten().try_for_each(|chunk| self.append(&chunk))?;
        loop {
            let next = tokio::select! {
                biased;
                () = self.buffer.evicted.notified() => return Err(OutcomeKind::AtCapacity),
                next = next_chunk(body.as_mut()) => next?,
            };
            let Some(chunk) = next else { return Ok(std::mem::take(&mut *self.bytes()?).into()) };
            self.append(&chunk)?;
        }
    }

    fn append(&mut self, chunk: &[u8]) -> Result<(), OutcomeKind> {
        let len = self.len + chunk.len();
        if len > self.limit {
            return Err(OutcomeKind::TooLarge);
        }
        if len > self.len_at_last_progress + self.len_at_last_progress / PROGRESS_FRACTION {
            // The first piece shows nothing, since a stalled upload has one too.
            *lock(&self.buffer.last_progress) = (self.len > 0).then(Instant::now);
            self.len_at_last_progress = len;
        }
        if len > self.capacity {
            self.grow(len.max(self.capacity * 2).min(self.limit))?;
        }
        self.bytes()?.extend_from_slice(chunk);
        self.len = len;
        Ok(())
    }

    fn grow(&mut self, capacity: usize) -> Result<(), OutcomeKind> {
        let mut ledger = lock(&self.uploads.ledger);
        ledger.open.get_mut(&self.serial).ok_or(OutcomeKind::AtCapacity)?.0 = capacity;
        ledger.total += capacity - self.capacity;
        while ledger.total > self.uploads.budget
            && ledger.open.len() > 1
            && let Some(serial) = ledger.next_to_evict(self.uploads.budget / 2)
            && let Some((charged, evicted)) = ledger.open.remove(&serial)
        {
            ledger.total -= charged;
            *lock(&evicted.bytes) = Vec::new();
            evicted.evicted.notify_one();
        }
        ledger.open.get(&self.serial).ok_or(OutcomeKind::AtCapacity)?;
        lock(&self.buffer.bytes).reserve_exact(capacity - self.len);
        self.capacity = capacity;
        Ok(())
    }

    /// Fails once this upload is evicted, which leaves its buffer without capacity.
    fn bytes(&self) -> Result<std::sync::MutexGuard<'_, Vec<u8>>, OutcomeKind> {
        let bytes = lock(&self.buffer.bytes);
        if bytes.capacity() < self.capacity { Err(OutcomeKind::AtCapacity) } else { Ok(bytes) }
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        let mut ledger = lock(&self.uploads.ledger);
        ledger.total -= ledger.open.remove(&self.serial).map_or(0, |(charged, _)| charged);
    }
}

/// The next piece of data. Trailers count as an empty piece.
async fn next_chunk(mut body: Pin<&mut impl Body>) -> Result<Option<Bytes>, OutcomeKind> {
    let frame = poll_fn(|cx| body.as_mut().poll_frame(cx)).await;
    let frame = frame.transpose().map_err(|_| OutcomeKind::BodyInterrupted)?;
    Ok(frame.map(|frame| {
        frame.into_data().map(|mut data| data.copy_to_bytes(data.remaining())).unwrap_or_default()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upload_is_charged_what_it_holds_until_it_ends() {
        let uploads = Uploads::new(1000);
        let mut upload = uploads.open(1000);
        for len in [100, 1] {
            upload.append(&vec![0; len]).unwrap();
        }
        assert_eq!((upload.bytes().unwrap().capacity(), lock(&uploads.ledger).total), (200, 200));
        drop(upload);
        assert_eq!(lock(&uploads.ledger).total, 0);
    }

    /// Another thread can evict an upload between two of its steps.
    #[test]
    fn an_evicted_upload_does_not_go_on_with_a_part_of_its_body() {
        let uploads = Uploads::new(100);
        let (mut old, mut new) = (uploads.open(100), uploads.open(100));
        old.append(&[0; 60]).unwrap();
        new.append(&[0; 60]).unwrap();
        assert_eq!(old.bytes().err(), Some(OutcomeKind::AtCapacity));
        assert_eq!(new.bytes().unwrap().len(), 60);
    }
}

use super::table::StoreError;
use crate::jobs::{block_on, lock, wake};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

/// An exchange with the store, to `.await` or to [`wait`](Self::wait) for. Made by
/// [`Jobs::sync`](crate::Jobs::sync).
#[derive(Debug)]
#[must_use = "await this or call `wait`, to learn whether the store has the changes"]
pub struct SyncJobs(Reply);

#[derive(Clone, Debug, Default)]
pub(super) struct Reply(Arc<Mutex<ReplyState>>);

#[derive(Debug, Default)]
struct ReplyState {
    result: Option<Result<(), StoreError>>,
    waker: Option<Waker>,
}

impl Reply {
    pub(super) fn future(&self) -> SyncJobs {
        SyncJobs(self.clone())
    }

    pub(super) fn send(&self, result: Result<(), StoreError>) {
        let mut slot = lock(&self.0);
        slot.result = Some(result);
        let waker = slot.waker.take();
        drop(slot);
        waker.into_iter().for_each(wake);
    }
}

impl SyncJobs {
    pub(in crate::jobs) fn ready() -> Self {
        let reply = Reply::default();
        reply.send(Ok(()));
        Self(reply)
    }

    /// Blocks until the store has answered. In async code, `.await` instead.
    ///
    /// # Errors
    /// If the store failed, or has not answered a call for a third of its lease. Also in a child of
    /// `fork`, which has no thread for the store.
    pub fn wait(self) -> Result<(), StoreError> {
        block_on(self)
    }
}

impl Future for SyncJobs {
    type Output = Result<(), StoreError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut slot = lock(&self.0.0);
        if slot.result.is_none() {
            slot.waker = Some(context.waker().clone());
        }
        slot.result.clone().map_or(Poll::Pending, Poll::Ready)
    }
}

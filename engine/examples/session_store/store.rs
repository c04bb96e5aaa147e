//! One task owns the sessions and their deadlines, so a write can never race an expiry.

use shardwheel::{TimerMap, time};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

enum Action {
    Get,
    Put(String),
    Remove,
}

struct Request {
    id: String,
    action: Action,
    /// Gets what the session held before.
    reply: oneshot::Sender<Option<String>>,
}

/// A handle on the sessions.
#[derive(Clone)]
pub struct Store(mpsc::Sender<Request>);

impl Store {
    /// Also returns the future that keeps the sessions. Spawn it. It ends with the last handle.
    pub fn new(
        lifetime: Duration,
        on_expiry: impl FnMut(String, String),
    ) -> (Self, impl Future<Output = ()>) {
        let (sender, requests) = mpsc::channel(1024);
        (Self(sender), keep(requests, lifetime, on_expiry))
    }

    /// A session's data. This renews the session.
    pub async fn get(&self, id: String) -> Option<String> {
        self.ask(id, Action::Get).await
    }

    /// Starts or renews a session, and returns its data from before.
    pub async fn put(&self, id: String, data: String) -> Option<String> {
        self.ask(id, Action::Put(data)).await
    }

    /// Ends a session, and returns its data.
    pub async fn remove(&self, id: String) -> Option<String> {
        self.ask(id, Action::Remove).await
    }

    async fn ask(&self, id: String, action: Action) -> Option<String> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Request { id, action, reply }).await.expect("the keeper is running");
        answer.await.expect("the keeper answers every request")
    }
}

async fn keep(
    mut requests: mpsc::Receiver<Request>,
    lifetime: Duration,
    mut on_expiry: impl FnMut(String, String),
) {
    let mut sessions = TimerMap::new();
    loop {
        tokio::select! {
            (id, data) = sessions.expired() => on_expiry(id, data),
            request = requests.recv() => {
                let Some(Request { id, action, reply }) = request else { return };
                // Expiry first, so that no request finds a session that is overdue.
                let now = time::now();
                while let Some((id, data)) = sessions.pop_expired(now) {
                    on_expiry(id, data);
                }
                let deadline = now + lifetime;
                let before = match action {
                    Action::Get => {
                        sessions.reset(&id, deadline);
                        sessions.get(&id).cloned()
                    }
                    Action::Put(data) => sessions.insert(id, data, deadline),
                    Action::Remove => sessions.remove(&id),
                };
                // The client may have hung up.
                _ = reply.send(before);
            }
        }
    }
}

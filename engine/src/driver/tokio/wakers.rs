//! The wakers and the tasks through which tokio has a reactor's protocol take its steps.

use crate::driver::reactor::Reactor;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Poll, Wake, Waker};
use tokio::runtime::Handle;

struct Step<P> {
    /// Weak, because the protocol has the timer that has this waker.
    reactor: Weak<Reactor<P>>,
    step: fn(&mut P) -> ControlFlow<()>,
}

impl<P: Send + 'static> Wake for Step<P> {
    fn wake(self: Arc<Self>) {
        self.reactor.upgrade().inspect(|reactor| reactor.step(self.step));
    }
}

/// A waker that takes `step` there and then.
pub(super) fn stepping<P: Send + 'static>(
    reactor: &Weak<Reactor<P>>,
    step: fn(&mut P) -> ControlFlow<()>,
) -> Waker {
    Waker::from(Arc::new(Step { reactor: Weak::clone(reactor), step }))
}

/// A task that lasts as long as its runtime. It can be woken before it has been spawned.
#[derive(Default)]
pub(super) struct HelperTask(OnceLock<Waker>);

impl HelperTask {
    /// The task calls `step` when it starts, and after each wake.
    pub(super) fn spawn(self: Arc<Self>, runtime: &Handle, step: Waker) {
        let this = Arc::downgrade(&self);
        runtime.spawn(poll_fn(move |context| {
            let Some(this) = this.upgrade() else { return Poll::Ready(()) };
            // A wake that has found no waker came before this, and so before the step.
            this.0.get_or_init(|| context.waker().clone());
            step.wake_by_ref();
            Poll::Pending
        }));
    }
}

impl Wake for HelperTask {
    fn wake(self: Arc<Self>) {
        self.0.get().inspect(|task| task.wake_by_ref());
    }
}

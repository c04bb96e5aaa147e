//! The wakers and the tasks through which tokio has a reactor's protocol take its steps.

use crate::driver::reactor::Reactor;
use crate::os;
use std::cell::Cell;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Poll, Wake, Waker};
use tokio::runtime::Handle;

struct SteppingWaker<P> {
    /// Weak, because the protocol has the timer that has this waker.
    reactor: Weak<Reactor<P>>,
    step: fn(&mut P) -> ControlFlow<()>,
    /// A child of `fork` takes no step, because a thread of its parent may have held the lock.
    forks: usize,
}

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

impl<P: Send + 'static> Wake for SteppingWaker<P> {
    fn wake(self: Arc<Self>) {
        if !IS_MUTED.get() && self.forks == os::forks() {
            self.reactor.upgrade().inspect(|reactor| reactor.step(self.step));
        }
    }
}

/// Polls one of tokio's timers from inside a step. If the reactor fires that timer meanwhile, tokio
/// calls its waker on this very thread, which has the protocol's lock. The poll is then ready, so
/// the call can be ignored.
pub(super) fn poll_muted(poll: impl FnOnce() -> Poll<()>) -> Poll<()> {
    IS_MUTED.set(true);
    let result = poll();
    IS_MUTED.set(false);
    result
}

/// A waker that takes `step` there and then.
pub(super) fn stepping<P: Send + 'static>(
    reactor: &Weak<Reactor<P>>,
    step: fn(&mut P) -> ControlFlow<()>,
) -> Waker {
    Waker::from(Arc::new(SteppingWaker { reactor: Weak::clone(reactor), step, forks: os::forks() }))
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

#[test]
fn a_waker_that_is_called_inside_its_own_poll_takes_no_step() {
    let reactor = Arc::new(Reactor::new(()));
    let ends = stepping(&Arc::downgrade(&reactor), |()| ControlFlow::Break(()));
    let is_alive = || {
        let mut is_alive = false;
        reactor.step(|()| {
            let wake = || {
                ends.wake_by_ref();
                Poll::Ready(())
            };
            is_alive = poll_muted(wake).is_ready();
            ControlFlow::Continue(())
        });
        is_alive
    };
    assert!(is_alive() && is_alive());
    ends.wake_by_ref();
    assert!(!is_alive());
}

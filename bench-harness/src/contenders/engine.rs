use super::{Contender, timeout_task};
use shardwheel::{Engine, Timer};
use std::time::{Duration, Instant};

impl Contender for Engine {
    type Timer = Timer<()>;
    type Keep = ();

    fn start() -> Self {
        Engine::new().expect("start the engine")
    }

    #[inline]
    fn schedule(&self, delay: Duration) -> Timer<()> {
        (**self).schedule(delay, timeout_task(delay)).expect("accepted")
    }

    #[inline]
    fn cancel(&self, timer: Timer<()>) -> bool {
        timer.cancel()
    }

    #[inline]
    fn reset(&self, timer: &mut Timer<()>, delay: Duration) -> bool {
        timer.reset(delay)
    }

    fn run_at(&self, deadline: Instant, task: impl FnOnce() + Send + 'static) {
        self.schedule_at(deadline, task).expect("accepted").detach();
    }

    fn settle(&self) -> Option<usize> {
        Some(self.stats().pending as usize)
    }
}

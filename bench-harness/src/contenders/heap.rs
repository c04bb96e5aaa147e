use super::indexed_heap::{IndexedHeap, Ticket};
use super::{Contender, Pool, timeout_task};
use crate::measure::cores;
use crate::tuning;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

type Task = Box<dyn FnOnce() + Send>;

/// The design of Java's `ScheduledThreadPoolExecutor`, with removal on cancel.
///
/// One mutex guards an indexed heap. One thread, the leader, sleeps until the first deadline. The
/// others follow: they sleep until they are signalled. They all have the engine's scheduler slice, and
/// with `LEAST_SLACK` its timer slack too.
#[derive(Debug)]
pub struct LockedHeap<const LEAST_SLACK: bool = true> {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

/// The heap with Linux's default timer slack of 50 µs, which makes close deadlines share a wake-up.
pub type DefaultSlackHeap = LockedHeap<false>;

struct Shared {
    origin: Instant,
    queue: Mutex<Queue>,
    available: Condvar,
}

struct Queue {
    heap: IndexedHeap<Task>,
    leader: Option<usize>,
    /// Threads on the condition variable. Signalling none would still cost a system call.
    waiting: usize,
    stopped: bool,
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shared").finish_non_exhaustive()
    }
}

impl Shared {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("no task runs under the lock")
    }

    #[inline]
    fn key(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.origin).as_nanos() as u64
    }

    #[inline]
    fn push(&self, deadline: Instant, task: Task) -> Ticket {
        let key = self.key(deadline);
        let mut queue = self.lock();
        let (ticket, is_first) = queue.heap.push(key, task);
        if is_first {
            self.elect(queue);
        }
        ticket
    }

    /// Has some thread become the leader for the current first deadline.
    fn elect(&self, mut queue: MutexGuard<'_, Queue>) {
        queue.leader = None;
        let anybody = queue.waiting > 0;
        drop(queue);
        if anybody {
            self.available.notify_one();
        }
    }

    fn take(&self, me: usize) -> Option<Task> {
        let mut queue = self.lock();
        while !queue.stopped {
            let (now, first) = (self.key(Instant::now()), queue.heap.first());
            if let Some((_, ticket)) = first.filter(|&(key, _)| key <= now) {
                let task = queue.heap.remove(ticket);
                if queue.leader.is_none() && queue.heap.len() > 0 {
                    self.elect(queue);
                }
                return task;
            }
            queue.waiting += 1;
            if let (Some((key, _)), None) = (first, queue.leader) {
                queue.leader = Some(me);
                let left = Duration::from_nanos(key - now);
                queue = self.available.wait_timeout(queue, left).expect("not poisoned").0;
                queue.leader.take_if(|leader| *leader == me);
            } else {
                queue = self.available.wait(queue).expect("not poisoned");
            }
            queue.waiting -= 1;
        }
        None
    }
}

impl<const LEAST_SLACK: bool> Contender for LockedHeap<LEAST_SLACK> {
    type Timer = Ticket;
    type Keep = ();

    fn start() -> Self {
        let queue = Queue { heap: IndexedHeap::new(), leader: None, waiting: 0, stopped: false };
        let shared = Arc::new(Shared {
            origin: Instant::now(),
            queue: Mutex::new(queue),
            available: Condvar::new(),
        });
        let spawn = |me| {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                if LEAST_SLACK {
                    tuning::like_the_engine()
                } else {
                    tuning::shortest_slice()
                }
                std::iter::from_fn(|| shared.take(me)).for_each(|task| task());
            })
        };
        Self { threads: (0..cores()).map(spawn).collect(), shared }
    }

    #[inline]
    fn schedule(&self, delay: Duration) -> Ticket {
        self.shared.push(Instant::now() + delay, Box::new(timeout_task()))
    }

    #[inline]
    fn cancel(&self, timer: Ticket) -> bool {
        let task = self.shared.lock().heap.remove(timer);
        task.is_some()
    }

    #[inline]
    fn reset(&self, timer: &mut Ticket, delay: Duration) -> bool {
        let key = self.shared.key(Instant::now() + delay);
        let mut queue = self.shared.lock();
        let is_first = queue.heap.rekey(*timer, key);
        if is_first == Some(true) {
            self.shared.elect(queue);
        }
        is_first.is_some()
    }

    fn run_at(&self, deadline: Instant, task: impl FnOnce() + Send + 'static) {
        self.shared.push(deadline, Box::new(task));
    }

    fn pending(&self) -> Option<usize> {
        Some(self.shared.lock().heap.len())
    }
}

impl Pool for LockedHeap {
    fn submit(&self, task: impl FnOnce() + Send + 'static) {
        self.run_at(Instant::now(), task);
    }

    fn repeat(&'static self, period: Duration, task: impl FnMut() + Send + 'static) -> impl Sized {
        let wanted = Arc::new(());
        self.repeat_from(Instant::now() + period, period, Arc::downgrade(&wanted), task);
        wanted
    }
}

impl LockedHeap {
    fn repeat_from(
        &'static self,
        due: Instant,
        period: Duration,
        wanted: Weak<()>,
        mut task: impl FnMut() + Send + 'static,
    ) {
        self.run_at(due, move || {
            if wanted.strong_count() > 0 {
                task();
                self.repeat_from(due + period, period, wanted, task);
            }
        });
    }
}

impl<const LEAST_SLACK: bool> Drop for LockedHeap<LEAST_SLACK> {
    fn drop(&mut self) {
        self.shared.lock().stopped = true;
        self.shared.available.notify_all();
        self.threads.drain(..).for_each(|thread| thread.join().expect("no task panics"));
    }
}

//! How timers get from any thread to a pool or a driver, and from there to their run.
//!
//! ```text
//! each thread                    a shard, behind a lock that no producer takes
//! schedule ─▶ its own segment ─▶ inbox ─▶ unsorted segments ─▶ timers ─▶ ready queue ─▶ run
//! cancel   ─▶ empties its cell                                   ▲                      │
//! cancel or reset of a sorted timer ─▶ inbox ────────────────────┴── a repeating task ◀─┘
//! ```
//!
//! A *producer* is a thread in its role of setting, moving and cancelling timers. A producer never waits
//! for another thread, and no thread ever waits for a producer or counts on one to finish a step.
//!
//! A *turn* is one bounded round of a shard's work. A pool's workers or a driver take the turns, and
//! [`wake`] explains how they learn when.
//!
//! A shard starts no threads. Its lock is never held while user code runs, not even a destructor or a
//! waker.

#[allow(unsafe_code, reason = "fills cells and pushes segments")]
mod appender;
mod common;
mod counters;
#[allow(unsafe_code, reason = "an intrusive list")]
mod inbox;
#[allow(unsafe_code, reason = "follows a task's address to its shard")]
mod local;
mod parker;
mod producer;
#[allow(unsafe_code, reason = "keeps entries in atomics")]
mod ready;
mod reuse;
mod run;
#[allow(unsafe_code, reason = "has the link and the cells")]
mod segment;
mod shutdown;
mod timers;
mod turn;
mod unsorted;
mod urgency;
mod wake;

pub(crate) use common::{Common, Order};
pub(crate) use counters::{Histogram, Totals};
pub(crate) use local::{ShardsHandle, cancel, reset, retire};
pub(crate) use parker::{Parker, Wakeup};
pub(crate) use producer::Refusal;
pub(crate) use ready::Side;
pub(crate) use shutdown::{Evicted, Keep};

use crate::clock::Moment;
use crate::entry::{Home, Queued};
use crate::sync::{Arc, Mutex, Weak};
use crossbeam_utils::CachePadded;
use inbox::{Batch, Gate, Inbox};
use ready::{Filler, ReadyQueue};
use segment::Segment;
use std::ops::Deref;
use std::ptr;
use timers::SortedTimers;
use unsorted::UnsortedSegments;
use wake::WakeState;

/// How many timers each step of a turn deals with, which keeps a turn to some tens of microseconds. More
/// would take the lock less often, and keep due timers waiting for longer.
pub(crate) const BATCH: usize = 256;

/// The shards among which producers spread their timers.
pub(crate) struct Shards {
    list: Box<[Shard]>,
    routing: Routing,
    common: Arc<Common>,
}

/// Who chooses the shard for a timer.
#[derive(Clone, Copy)]
pub(crate) enum Routing {
    /// The producer does, because the shards are alike.
    Free,
    /// Whoever sets an alarm does, because a driver serves each shard in another way.
    ByCaller,
}

/// The fields are grouped into cache lines by who writes them.
pub(crate) struct Shard {
    inboxes: CachePadded<Inboxes>,
    wake: CachePadded<WakeState>,
    locked: CachePadded<Mutex<Locked>>,
    /// By [`Side`].
    ready: [CachePadded<ReadyQueue>; 2],
    common: Arc<Common>,
    /// Lets a thread that knows only an entry's home take hold of all the shards.
    shards: Weak<Shards>,
}

/// The producer side. There are three inboxes, so that no urgent news waits behind a flood of cancels.
struct Inboxes {
    /// Segments that are to be sorted sooner than the shard thinks.
    segments: Inbox<Arc<Segment>>,
    /// Sorted timers that were reset to earlier.
    moved: Inbox<Queued>,
    /// Sorted timers that were cancelled. Only their memory depends on this inbox.
    cancelled: Inbox<Queued>,
}

struct Locked {
    /// The gate that each inbox gets whenever the shard takes its contents.
    gate: Gate,
    unsorted: UnsortedSegments,
    timers: SortedTimers,
    /// What has been taken from the two inboxes of entries, but not dealt with yet.
    moved: Batch<Queued>,
    cancelled: Batch<Queued>,
    fillers: [Filler; 2],
}

impl Shards {
    /// Further shards of the same engine, which hold only alarms and have a driver of their own.
    pub(crate) fn for_alarms(&self, count: usize) -> Arc<Self> {
        Self::new(count, self.common.for_alarms(), Routing::ByCaller)
    }

    pub(crate) fn new(count: usize, common: Common, routing: Routing) -> Arc<Self> {
        let common = Arc::new(common);
        Arc::new_cyclic(|shards| {
            let list = (0..count).map(|_| Shard::new(Arc::clone(&common), shards.clone()));
            Self { list: list.collect(), routing, common: Arc::clone(&common) }
        })
    }

    #[inline]
    pub(crate) fn common(&self) -> &Common {
        &self.common
    }
}

impl Deref for Shards {
    type Target = [Shard];

    #[inline]
    fn deref(&self) -> &[Shard] {
        &self.list
    }
}

impl Shard {
    fn new(common: Arc<Common>, shards: Weak<Shards>) -> Self {
        let [(main, main_filler), (stolen, stolen_filler)] = [(); 2].map(|()| ReadyQueue::new());
        let inboxes =
            Inboxes { segments: Inbox::new(), moved: Inbox::new(), cancelled: Inbox::new() };
        let locked = Locked {
            gate: Gate::Open,
            unsorted: UnsortedSegments::default(),
            timers: SortedTimers::new(common.clock.moment()),
            moved: Batch::EMPTY,
            cancelled: Batch::EMPTY,
            fillers: [main_filler, stolen_filler],
        };
        Self {
            inboxes: CachePadded::new(inboxes),
            wake: CachePadded::new(WakeState::new()),
            locked: CachePadded::new(Mutex::new(locked)),
            ready: [main, stolen].map(CachePadded::new),
            common,
            shards,
        }
    }

    #[inline]
    fn home(&self) -> Home {
        Home(ptr::from_ref(self).cast())
    }

    /// When the shard needs a thread, or since when it has needed one.
    pub(crate) fn needed_at(&self) -> Moment {
        // In this order: tasks enter the ready queue before the wake time is raised past them.
        let wake_time = self.wake_time();
        self.ready.iter().map(|ready| ready.waiting_since()).fold(wake_time, Moment::min)
    }
}

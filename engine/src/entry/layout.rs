//! The allocation: a header, perhaps a wall-clock target, and the payload in place.
//!
//! The header is 40 bytes, so a one-word closure makes an entry of 48.

use super::job::{Context, Fired, Kind, RunResult};
use super::state::{AtomicState, Flags, Phase, State, WALL};
use crate::clock::{Deadline, Moment, WallTime};
use crate::panics::Panic;
use crate::sync::{AtomicPtr, AtomicU32, AtomicU64, UnsafeCell, alloc};
use std::alloc::{Layout, handle_alloc_error};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Waker;

/// The address of an entry's shard. Only the shard floor knows when it may be followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Home(pub(crate) *const ());

pub(super) struct Header {
    pub(super) state: AtomicState,
    pub(super) link: UnsafeCell<*mut Header>,
    /// A static table, or the start of a [`Watched`] once somebody has waited for the result.
    vtable: AtomicPtr<Vtable>,
    home: Home,
    refs: AtomicU32,
    place: AtomicU32,
}

/// `WALLS` is 1 if the entry can follow the wall clock, and 0 otherwise.
#[repr(C)]
struct Block<const WALLS: usize, P> {
    header: Header,
    wall: [AtomicU64; WALLS],
    payload: UnsafeCell<P>,
}

/// What can be done with a payload of unknown type. Each function needs the payload in the stage
/// that it names, and the right to touch it.
#[derive(Clone, Copy)]
pub(super) struct Vtable {
    pub(super) kind: Kind,
    pub(super) free: unsafe fn(&Entry),
    pub(super) task: Option<&'static TaskVtable>,
    /// This table is the start of a [`Watched`].
    pub(super) watched: bool,
}

pub(super) struct TaskVtable {
    pub(super) call: Call,
    pub(super) drop_body: unsafe fn(&Entry),
    /// Moves the result (`Returned`) or the panic (`Panicked`) to a `Result<T, Panic>`, or drops it
    /// if the destination is null.
    pub(super) take_output: unsafe fn(&Entry, Phase, *mut ()),
    pub(super) store_panic: unsafe fn(&Entry, Panic),
}

pub(super) enum Call {
    Once {
        /// Replaces the closure with its result or its panic, and says which.
        run: unsafe fn(&Entry, Context<'_>) -> Phase,
        take: unsafe fn(&Entry) -> Box<dyn FnOnce() + Send>,
    },
    Repeating(unsafe fn(&Entry, Fired, Context<'_>) -> RunResult),
}

/// Few tasks are ever waited for, so the room for a waker is added on demand, behind a copy of the
/// table. Readers of the table need not know which of the two they have.
#[repr(C)]
struct Watched {
    vtable: Vtable,
    waker: UnsafeCell<MaybeUninit<Waker>>,
}

/// A pointer to an entry. Only found inside an owner, so a `&Entry` proves that the entry is alive.
pub(crate) struct Entry(pub(super) NonNull<Header>);

// SAFETY: payloads are `Send`, and the state word gives each to one thread at a time.
unsafe impl Send for Entry {}
// SAFETY: as above. What `&Entry` reaches without that exclusion is atomic or constant.
unsafe impl Sync for Entry {}

impl Entry {
    /// The place of an entry that its shard has not seen yet.
    pub(crate) const FRESH: u32 = u32::MAX;

    /// The caller makes an owner for each owner bit in `flags`.
    #[inline]
    pub(super) fn allocate<const WALLS: usize, P>(
        vtable: &'static Vtable,
        flags: Flags,
        aim: Deadline,
        home: Home,
        payload: P,
    ) -> Self {
        let state = (State::waiting(aim.at) + flags).with(WALL, WALLS > 0 && aim.wall.is_some());
        let layout = Layout::new::<Block<WALLS, P>>();
        // SAFETY: the header makes the size nonzero.
        let block = NonNull::new(unsafe { alloc::alloc(layout) });
        let block = block.unwrap_or_else(|| handle_alloc_error(layout)).cast::<Block<WALLS, P>>();
        let header = Header {
            state: AtomicState::new(state),
            link: UnsafeCell::new(ptr::null_mut()),
            vtable: AtomicPtr::new(ptr::from_ref(vtable).cast_mut()),
            home,
            refs: AtomicU32::new(1),
            place: AtomicU32::new(Self::FRESH),
        };
        let wall = std::array::from_fn(|_| AtomicU64::new(aim.wall.map_or(0, |time| time.0)));
        // SAFETY: just allocated with this type's layout.
        unsafe { block.write(Block { header, wall, payload: UnsafeCell::new(payload) }) };
        Self(block.cast())
    }

    /// # Safety
    /// The entry was allocated with these parameters, and has no owner left.
    pub(super) unsafe fn free<const WALLS: usize, P>(&self) {
        let block = self.0.cast::<Block<WALLS, P>>().as_ptr();
        // SAFETY: the caller's contract. No payload type has drop glue.
        unsafe {
            block.drop_in_place();
            alloc::dealloc(block.cast(), Layout::new::<Block<WALLS, P>>());
        }
    }

    /// # Safety
    /// The entry was allocated with these parameters.
    #[inline]
    pub(super) unsafe fn payload<const WALLS: usize, P>(&self) -> &UnsafeCell<P> {
        // SAFETY: the caller's contract.
        unsafe { &(*self.0.cast::<Block<WALLS, P>>().as_ptr()).payload }
    }

    /// # Safety
    /// The entry was allocated with `WALLS` = 1: it repeats, is an alarm, or was seen with `WALL`.
    pub(super) unsafe fn wall_target(&self) -> WallTarget<'_> {
        // SAFETY: the caller's contract, and the field's offset does not depend on the payload.
        WallTarget(unsafe { &(*self.0.cast::<Block<1, ()>>().as_ptr()).wall[0] })
    }

    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: an owner keeps the entry alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(super) fn state(&self) -> &AtomicState {
        &self.header().state
    }

    /// Another pointer, for the owner that the caller is about to make.
    #[inline]
    pub(super) fn alias(&self) -> Self {
        Self(self.0)
    }

    #[inline]
    fn vtable(&self) -> *mut Vtable {
        // Acquire: the contents of a `Watched` that another thread installed.
        self.header().vtable.load(Acquire)
    }

    #[inline]
    pub(super) fn table(&self) -> &Vtable {
        // SAFETY: static, or freed only with the entry.
        unsafe { &*self.vtable() }
    }

    #[inline]
    pub(super) fn task(&self) -> &'static TaskVtable {
        self.table().task.expect("an alarm has no closure")
    }

    /// # Safety
    /// The caller is the handle, or has seen `WAITER`, which means that the slot exists.
    pub(super) unsafe fn waker_slot(&self) -> &UnsafeCell<MaybeUninit<Waker>> {
        let table = *self.table();
        if table.kind == Kind::Alarm {
            // SAFETY: that is an alarm's payload.
            return unsafe { self.payload::<1, _>() };
        }
        if !table.watched {
            let vtable = Vtable { watched: true, ..table };
            let waker = UnsafeCell::new(MaybeUninit::uninit());
            let watched = Box::into_raw(Box::new(Watched { vtable, waker }));
            // Release: pairs with the load in `vtable`. Only the handle gets here.
            self.header().vtable.store(watched.cast(), Release);
        }
        // SAFETY: the table is the start of a `Watched` now, and stays so.
        unsafe { &(*self.vtable().cast::<Watched>()).waker }
    }

    /// Gives up owner bits.
    ///
    /// # Safety
    /// The caller owns them, and does not use the entry through them again.
    #[inline]
    pub(super) unsafe fn release(&self, mine: Flags) {
        // A sole owner need not write: the entry is finished, so no bit is ever set again.
        if self.state().load().owners() == mine || self.state().clear(mine).owners() == mine {
            // SAFETY: the last of the bits gives up their common reference.
            unsafe { self.remove_ref() };
        }
    }

    /// False means for good, unless the caller or another owner bit shares the entry again.
    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        // Relaxed: whoever made a reference gave up `HANDLE` afterwards, and we have seen that.
        self.header().refs.load(Relaxed) > 1
    }

    pub(super) fn add_ref(&self) {
        // Relaxed: the caller keeps the entry alive already, as with `Arc::clone`.
        if self.header().refs.fetch_add(1, Relaxed) > u32::MAX / 2 {
            std::process::abort();
        }
    }

    /// # Safety
    /// The caller owns one reference, and does not use the entry through it again.
    #[inline]
    pub(super) unsafe fn remove_ref(&self) {
        let refs = &self.header().refs;
        // Release our accesses to whoever frees; acquire everybody's before we do.
        if refs.load(Acquire) == 1 || refs.fetch_sub(1, AcqRel) == 1 {
            let table = self.vtable();
            // SAFETY: nobody else can reach the entry, and the table matches its type.
            unsafe {
                let Vtable { free, watched, .. } = *table;
                free(self);
                if watched {
                    drop(Box::from_raw(table.cast::<Watched>()));
                }
            }
        }
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.table().kind
    }

    #[inline]
    pub(crate) fn home(&self) -> Home {
        self.header().home
    }

    /// Tells entries apart.
    pub(crate) fn address(&self) -> usize {
        self.0.addr().get()
    }

    /// The deadline as it was a moment ago, whatever the phase.
    #[inline]
    pub(crate) fn deadline_hint(&self) -> Moment {
        self.state().peek().deadline()
    }

    /// The shard's note of where it keeps the entry. Relaxed: outside the claim it is only a hint.
    #[inline]
    pub(crate) fn place(&self) -> u32 {
        self.header().place.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_place(&self, place: u32) {
        self.header().place.store(place, Relaxed);
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        // The header may straddle two cache lines.
        let start = self.0.as_ptr().cast::<u8>();
        crate::cpu::prefetch(start);
        crate::cpu::prefetch(start.wrapping_add(size_of::<Header>()));
    }
}

/// Relaxed: a new target is published by the CAS that sets `WALL`.
pub(super) struct WallTarget<'a>(&'a AtomicU64);

impl WallTarget<'_> {
    pub(super) fn get(&self) -> WallTime {
        WallTime(self.0.load(Relaxed))
    }

    pub(super) fn set(&self, time: WallTime) {
        self.0.store(time.0, Relaxed);
    }
}

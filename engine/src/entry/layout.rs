//! The allocation: a header, perhaps some extra words, and the payload in place.
//!
//! The header is 40 bytes, so a one-word closure makes an entry of 48.

use super::body::{Basis, Deadline, EntryType, Kind, RunContext, RunResult};
use super::state::{AtomicState, Flags, Phase, State};
use crate::clock::{Moment, Resolution};
use crate::panics::Panic;
use crate::sync::{AtomicPtr, AtomicU32, AtomicU64, UnsafeCell, alloc};
use std::alloc::{Layout, handle_alloc_error};
use std::any::TypeId;
use std::mem::{MaybeUninit, offset_of};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Waker;

/// The address of an entry's shard. Only `shard/` knows when it may be followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Home(pub(crate) *const ());

/// Breaks ties between equal deadlines, where the engine promises an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sequence(pub(crate) u64);

pub(super) struct Header {
    pub(super) state: AtomicState,
    /// The next entry in an inbox. While the entry is unsorted, the cells that it is in.
    pub(super) link: UnsafeCell<*mut ()>,
    /// A static table, or the start of a [`Watched`] once somebody has waited for the result.
    vtable: AtomicPtr<Vtable>,
    home: AtomicPtr<()>,
    refs: AtomicU32,
    /// The entry's place in a wheel. While the entry is unsorted, the index of its cell.
    place: AtomicU32,
}

/// An entry has all of these words or none, so that an alarm or a plain one-shot pays for none.
#[derive(Clone, Copy)]
enum Word {
    Basis,
    Resolution,
    Sequence,
}

pub(super) const ALL_WORDS: usize = 3;

#[repr(C)]
struct Block<const WORDS: usize, P> {
    header: Header,
    /// Relaxed: each is written before a CAS on the state that publishes it.
    words: [AtomicU64; WORDS],
    payload: UnsafeCell<P>,
}

/// What can be done with a payload of unknown type. Each function needs the payload in the stage
/// that it names, and the right to touch it.
#[derive(Clone, Copy)]
pub(super) struct Vtable {
    pub(super) entry_type: EntryType,
    pub(super) free: unsafe fn(&Entry),
    pub(super) task: Option<&'static TaskVtable>,
    /// This table is the start of a [`Watched`].
    pub(super) watched: bool,
}

pub(super) struct TaskVtable {
    /// This function's address tells closure types apart. The linker may merge all else that two have in common.
    pub(super) type_id: fn() -> TypeId,
    pub(super) has_words: bool,
    pub(super) call: RunFn,
    pub(super) drop_body: unsafe fn(&Entry),
    /// Moves the result (`Returned`) or the panic (`Panicked`) to a `Result<T, Panic>`, or drops it
    /// if the destination is null.
    pub(super) take_output: unsafe fn(&Entry, Phase, *mut ()),
    pub(super) store_panic: unsafe fn(&Entry, Panic),
}

pub(super) enum RunFn {
    Once {
        /// Replaces the closure with its result or its panic, and says which.
        run: unsafe fn(&Entry, RunContext<'_>) -> Phase,
        take: unsafe fn(&Entry) -> Box<dyn FnOnce() + Send>,
    },
    Repeating(unsafe fn(&Entry, Deadline, RunContext<'_>) -> RunResult),
}

/// Few tasks are ever waited for, so the room for a waker is added on demand, behind a copy of the
/// table. Readers of the table need not know which of the two they have.
#[repr(C)]
struct Watched {
    vtable: Vtable,
    waker: UnsafeCell<MaybeUninit<Waker>>,
}

/// A pointer to an entry. Only found inside an owner, so a `&Entry` proves that the entry is alive.
#[repr(transparent)]
pub(crate) struct Entry(pub(super) NonNull<Header>);

// SAFETY: payloads are `Send`, and the state word gives each to one thread at a time.
unsafe impl Send for Entry {}
// SAFETY: as above. What `&Entry` reaches without that exclusion is atomic or constant.
unsafe impl Sync for Entry {}

impl Entry {
    /// The place of a waiting entry that is in neither a cell nor a wheel.
    pub(crate) const NOWHERE: u32 = u32::MAX;

    /// The caller makes an owner for `SHARD`, and for each owner bit in `flags`.
    #[inline]
    pub(super) fn allocate<const WORDS: usize, P>(
        vtable: &'static Vtable,
        flags: Flags,
        deadline: Moment,
        words: [u64; WORDS],
        payload: P,
    ) -> Self {
        let layout = Layout::new::<Block<WORDS, P>>();
        // SAFETY: the header makes the size nonzero.
        let block = NonNull::new(unsafe { alloc::alloc(layout) });
        let block = block.unwrap_or_else(|| handle_alloc_error(layout)).cast::<Block<WORDS, P>>();
        let header = Header {
            state: AtomicState::new(State::unsorted(deadline) + flags),
            link: UnsafeCell::new(ptr::null_mut()),
            vtable: AtomicPtr::new(ptr::from_ref(vtable).cast_mut()),
            home: AtomicPtr::new(ptr::null_mut()),
            refs: AtomicU32::new(1),
            place: AtomicU32::new(Self::NOWHERE),
        };
        let words = words.map(AtomicU64::new);
        // SAFETY: just allocated with this type's layout.
        unsafe { block.write(Block { header, words, payload: UnsafeCell::new(payload) }) };
        Self(block.cast())
    }

    /// # Safety
    /// The entry was allocated with these parameters, and has no owner left.
    pub(super) unsafe fn free<const WORDS: usize, P>(&self) {
        let block = self.0.cast::<Block<WORDS, P>>().as_ptr();
        // SAFETY: the caller's contract. No payload type has drop glue.
        unsafe {
            block.drop_in_place();
            alloc::dealloc(block.cast(), Layout::new::<Block<WORDS, P>>());
        }
    }

    /// # Safety
    /// The entry was allocated with these parameters.
    #[inline]
    pub(super) unsafe fn payload<const WORDS: usize, P>(&self) -> &UnsafeCell<P> {
        // SAFETY: the caller's contract.
        unsafe { &(*self.0.cast::<Block<WORDS, P>>().as_ptr()).payload }
    }

    /// `None` if the entry was allocated without the extra words.
    #[inline]
    fn word(&self, word: Word) -> Option<&AtomicU64> {
        let has_words = self.table().task.is_some_and(|task| task.has_words);
        // The offset of the words depends on neither their number nor the payload.
        let words = self.0.as_ptr().wrapping_byte_add(offset_of!(Block<ALL_WORDS, ()>, words));
        // SAFETY: the table says that the words are there.
        has_words.then(|| unsafe { &*words.cast::<AtomicU64>().add(word as usize) })
    }

    /// Only meaningful after `ESTIMATE` was seen.
    pub(super) fn basis(&self) -> Basis {
        Basis(self.word(Word::Basis).map_or(0, |word| word.load(Relaxed)))
    }

    pub(super) fn set_basis(&self, basis: Basis) {
        self.word(Word::Basis).expect("allocated with it").store(basis.0, Relaxed);
    }

    /// The step that a `reset` of a task rounds up to.
    #[inline]
    pub(crate) fn resolution(&self) -> Resolution {
        let micros = self.word(Word::Resolution).map(|word| word.load(Relaxed));
        micros.map_or(Resolution::FINEST, Resolution::from_micros)
    }

    pub(crate) fn sequence(&self) -> Sequence {
        Sequence(self.word(Word::Sequence).map_or(0, |word| word.load(Relaxed)))
    }

    pub(crate) fn set_sequence(&self, sequence: Sequence) {
        self.word(Word::Sequence).expect("allocated with it").store(sequence.0, Relaxed);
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
        if table.entry_type == EntryType::Alarm {
            // SAFETY: an alarm's payload is the waker's slot.
            return unsafe { self.payload::<0, _>() };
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
    /// The caller owns the bits, and does not use the entry through them again.
    #[inline]
    pub(super) unsafe fn release(&self, mine: Flags) {
        // A sole owner need not write: either the entry is finished, so no bit is ever set again, or
        // nobody else can reach it.
        if self.state().load().owners() == mine || self.state().clear(mine).owners() == mine {
            // SAFETY: the last of the bits gives up their common reference.
            unsafe { self.remove_ref() };
        }
    }

    /// Whether a [`Reference`](super::Reference) exists. If none does, only the holder of an owner bit
    /// can make one.
    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        // Relaxed: whoever made a reference gave up `HANDLE` afterwards, and we have seen `HANDLE` clear.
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
    pub(crate) fn entry_type(&self) -> EntryType {
        self.table().entry_type
    }

    /// # Panics
    /// If the entry is an alarm.
    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        Kind(self.task().type_id as usize)
    }

    /// The entry's shard, which always belongs to the same engine. The home changes only as the entry goes
    /// into a cell, so it is fixed for the owner of `INBOX`. Relaxed: the state word orders the write.
    #[inline]
    pub(crate) fn home(&self) -> Home {
        Home(self.header().home.load(Relaxed))
    }

    #[inline]
    pub(super) fn set_home(&self, home: Home) {
        self.header().home.store(home.0.cast_mut(), Relaxed);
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

    /// The shard's note of where it keeps the entry. Relaxed: the state word and the shard's lock order it.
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
        Self::prefetch_at(self.0.as_ptr().cast());
    }

    /// Harmless if the entry has been freed.
    #[inline]
    pub(super) fn prefetch_at(entry: *const ()) {
        // The header may straddle two cache lines.
        crate::cpu::prefetch(entry);
        crate::cpu::prefetch(entry.wrapping_byte_add(size_of::<Header>()));
    }
}

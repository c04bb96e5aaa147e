//! loom's cells and atomics, made to notice their own end.
//!
//! A drop counts as a plain write, so loom reports any access that is not ordered before the free.
//! It also leaves a mark, which catches an access that is ordered after it.

use loom::sync::atomic;
use std::ops::Deref;
use std::ptr;

pub(crate) type AtomicBool = Mortal<atomic::AtomicBool>;
pub(crate) type AtomicI64 = Mortal<atomic::AtomicI64>;
pub(crate) type AtomicPtr<T> = Mortal<atomic::AtomicPtr<T>>;
pub(crate) type AtomicU32 = Mortal<atomic::AtomicU32>;
pub(crate) type AtomicU64 = Mortal<atomic::AtomicU64>;
pub(crate) type UnsafeCell<T> = Mortal<loom::cell::UnsafeCell<T>>;

pub(crate) trait Location {
    type Value;

    fn new(value: Self::Value) -> Self;
    fn write_plainly(&mut self);
}

macro_rules! locations {
    ($([$($generic:ident)?] $type:ty: $value:ty, |$this:ident| $write:expr;)*) => {$(
        impl<$($generic)?> Location for $type {
            type Value = $value;

            fn new(value: $value) -> Self {
                <$type>::new(value)
            }

            fn write_plainly(&mut self) {
                let $this = self;
                $write
            }
        }
    )*};
}

locations! {
    [] atomic::AtomicBool: bool, |_flag| (); // loom has no plain access to these.
    [] atomic::AtomicI64: i64, |word| word.with_mut(|_| ());
    [] atomic::AtomicU32: u32, |word| word.with_mut(|_| ());
    [] atomic::AtomicU64: u64, |word| word.with_mut(|_| ());
    [T] atomic::AtomicPtr<T>: *mut T, |word| word.with_mut(|_| ());
    [T] loom::cell::UnsafeCell<T>: T, |cell| cell.with_mut(|_| ());
}

pub(crate) struct Mortal<L: Location> {
    location: L,
    alive: bool,
}

impl<L: Location> Mortal<L> {
    pub(crate) fn new(value: L::Value) -> Self {
        Self { location: L::new(value), alive: true }
    }
}

impl<L: Location> Deref for Mortal<L> {
    type Target = L;

    fn deref(&self) -> &L {
        super::stall::step();
        // SAFETY: the models keep freed memory allocated until the execution ends.
        assert!(unsafe { ptr::read_volatile(&self.alive) }, "used after it was freed");
        &self.location
    }
}

impl<L: Location> Drop for Mortal<L> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.location.write_plainly();
        }
        // SAFETY: a field of our own. Volatile, because to the compiler this store is dead.
        unsafe { ptr::write_volatile(&mut self.alive, false) };
    }
}

impl<L: Location<Value: Default>> Default for Mortal<L> {
    fn default() -> Self {
        Self::new(L::Value::default())
    }
}

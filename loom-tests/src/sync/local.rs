//! Thread-locals that end when a model says so.
//!
//! A producer that ends wakes its shard, which would hide a wake-up that was lost before. So most
//! models end a thread's locals only when they join it.

use loom::thread::ThreadId;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A thread, the address of a key, and the value.
type Local = (ThreadId, usize, Rc<dyn Any>);

std::thread_local! {
    static LOCALS: RefCell<Vec<Local>> = const { RefCell::new(Vec::new()) };
    /// A thread, and the one whose locals it is ending.
    static PROXY: Cell<Option<(ThreadId, ThreadId)>> = const { Cell::new(None) };
}

fn owner() -> ThreadId {
    let current = loom::thread::current().id();
    PROXY.get().filter(|proxy| proxy.0 == current).map_or(current, |proxy| proxy.1)
}

pub(crate) struct LocalKey<T>(pub(crate) fn() -> T);

macro_rules! model_thread_local {
    ($($(#[$attribute:meta])* static $name:ident: $type:ty = const $value:block;)*) => {$(
        $(#[$attribute])*
        static $name: $crate::sync::local::LocalKey<$type> =
            $crate::sync::local::LocalKey(|| $value);
    )*};
}
pub(crate) use model_thread_local;

impl<T: 'static> LocalKey<T> {
    pub(crate) fn try_with<R>(&'static self, visit: impl FnOnce(&T) -> R) -> Result<R, ()> {
        Ok(self.with(visit))
    }

    pub(crate) fn with<R>(&'static self, visit: impl FnOnce(&T) -> R) -> R {
        let (thread, key) = (owner(), std::ptr::from_ref(self).addr());
        let value = LOCALS.with_borrow_mut(|locals| {
            let index = locals.iter().position(|local| (local.0, local.1) == (thread, key));
            let index = index.unwrap_or_else(|| {
                locals.push((thread, key, Rc::new(self.0())));
                locals.len() - 1
            });
            Rc::clone(&locals[index].2)
        });
        visit(value.downcast_ref().expect("a key has one type"))
    }
}

pub(crate) fn end_thread() {
    end(loom::thread::current().id());
}

/// Drops the locals of a thread, newest first.
pub(crate) fn end(thread: ThreadId) {
    PROXY.set(Some((loom::thread::current().id(), thread)));
    let take_newest = |locals: &mut Vec<Local>| {
        locals.iter().rposition(|local| local.0 == thread).map(|index| locals.remove(index))
    };
    while let Some(local) = LOCALS.with_borrow_mut(take_newest) {
        drop(local);
    }
    PROXY.set(None);
}

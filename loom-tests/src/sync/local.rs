//! Thread-locals that end when a model says so.
//!
//! A producer that ends wakes its shard, which would hide a wake-up that was lost before. So most
//! models end a thread's locals only when they join it.

use loom::thread::ThreadId;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

struct Local {
    thread: ThreadId,
    key: usize,
    /// `None` from the start of its destructor on.
    value: Option<Rc<dyn Any>>,
    /// As in std, one without a destructor can be used to the very end.
    has_destructor: bool,
}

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
        let (thread, key) = (owner(), std::ptr::from_ref(self).addr());
        let value = LOCALS.with_borrow_mut(|locals| {
            let index = locals.iter().position(|local| (local.thread, local.key) == (thread, key));
            let index = index.unwrap_or_else(|| {
                let value: Rc<dyn Any> = Rc::new(self.0());
                let has_destructor = std::mem::needs_drop::<T>();
                locals.push(Local { thread, key, value: Some(value), has_destructor });
                locals.len() - 1
            });
            locals[index].value.clone()
        });
        Ok(visit(value.ok_or(())?.downcast_ref().expect("a key has one type")))
    }

    pub(crate) fn with<R>(&'static self, visit: impl FnOnce(&T) -> R) -> R {
        self.try_with(visit).expect("a thread-local was used after its destruction")
    }
}

/// What the thread does after this, it does as if in the destructor of an older thread-local.
pub(crate) fn end_thread() {
    end(loom::thread::current().id());
}

/// Destroys the locals of a thread, newest first.
pub(crate) fn end(thread: ThreadId) {
    PROXY.set(Some((loom::thread::current().id(), thread)));
    let take_newest = |locals: &mut Vec<Local>| {
        let own = locals.iter_mut().filter(|local| local.thread == thread && local.has_destructor);
        own.rev().find_map(|local| local.value.take())
    };
    while let Some(value) = LOCALS.with_borrow_mut(take_newest) {
        drop(value);
    }
    PROXY.set(None);
}

/// Ends an execution.
pub(crate) fn clear() {
    end_thread();
    LOCALS.take();
}

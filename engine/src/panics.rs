//! Keeps a panic in user code from unwinding an engine thread.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, mem};

/// A panic that the engine caught, as the [`on_panic`](crate::Builder::on_panic) hook sees it.
pub struct Panic(pub(crate) Box<dyn Any + Send>);

impl Panic {
    /// The text given to `panic!`, unless the payload is not a string.
    pub fn message(&self) -> Option<&str> {
        let literal = self.0.downcast_ref::<&str>().copied();
        literal.or_else(|| self.0.downcast_ref::<String>().map(String::as_str))
    }

    /// The value that the code panicked with.
    pub fn payload(&self) -> &(dyn Any + Send) {
        &*self.0
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Panic").field(&self.message()).finish()
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message().unwrap_or("a payload that is not a string"))
    }
}

pub(crate) type PanicHook = Box<dyn Fn(&Panic) + Send + Sync>;

/// Catches, counts and reports panics. std's panic hook has printed each one before it gets here.
#[derive(Default)]
pub(crate) struct PanicHandler {
    hook: Option<PanicHook>,
    caught: AtomicU64,
}

impl PanicHandler {
    pub(crate) fn new(hook: Option<PanicHook>) -> Self {
        Self { hook, caught: AtomicU64::new(0) }
    }

    pub(crate) fn caught(&self) -> u64 {
        self.caught.load(Relaxed)
    }

    /// Runs user code whose panic somebody may want. Dropping the panic is user code too.
    #[inline]
    pub(crate) fn catch<T>(&self, code: impl FnOnce() -> T) -> Result<T, Panic> {
        catch_unwind(AssertUnwindSafe(code)).map_err(|payload| self.report(Panic(payload)))
    }

    /// Runs user code whose panic has nowhere to go but the hook.
    #[inline]
    pub(crate) fn contain(&self, code: impl FnOnce()) {
        if let Err(panic) = self.catch(code) {
            discard(panic.0);
        }
    }

    #[cold]
    fn report(&self, panic: Panic) -> Panic {
        self.caught.fetch_add(1, Relaxed);
        if let Some(hook) = &self.hook {
            catch_unwind(AssertUnwindSafe(|| hook(&panic))).unwrap_or_else(discard);
        }
        panic
    }
}

/// A payload may panic as it is dropped. That one's payload is leaked, or this might never end.
#[cold]
fn discard(payload: Box<dyn Any + Send>) {
    catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(mem::forget);
}

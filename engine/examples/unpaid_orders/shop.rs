use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension};
use shardwheel::{Scheduler, Timer};
use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const RETRY: Duration = Duration::from_secs(1);
/// How often the table is read for orders that have no timer in this process.
const SCAN_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct OrderId(pub u32);

impl fmt::Display for OrderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "order {}", self.0)
    }
}

#[derive(Clone)]
pub struct Shop {
    books: Arc<Mutex<Books>>,
    scheduler: Scheduler,
    timeout: Duration,
}

struct Books {
    database: Connection,
    timers: HashMap<OrderId, Timer<()>>,
}

impl Shop {
    /// Any number of processes may open the same file, and each expires the orders of all.
    pub fn open(path: &Path, scheduler: Scheduler, timeout: Duration) -> Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch(
            "CREATE TABLE IF NOT EXISTS orders (
                id INTEGER PRIMARY KEY, state TEXT NOT NULL, due_ms INTEGER NOT NULL);
             CREATE INDEX IF NOT EXISTS unpaid ON orders (due_ms) WHERE state = 'unpaid'",
        )?;
        let books = Arc::new(Mutex::new(Books { database, timers: HashMap::new() }));
        let shop = Self { books, scheduler, timeout };
        shop.scan()?;

        let scanner = shop.clone();
        let scans = shop.scheduler.schedule_with_fixed_delay(SCAN_EVERY, SCAN_EVERY, move |_| {
            scanner.scan().unwrap_or_else(|error| eprintln!("cannot read the orders: {error}"));
        });
        scans?.detach();
        Ok(shop)
    }

    pub fn order(&self, id: OrderId) -> Result<()> {
        let due = self.scheduler.wall_now().checked_add(self.timeout);
        let due = to_millis(due.context("the timeout is too long")?)?;
        let mut books = self.books();
        let insert = "INSERT OR IGNORE INTO orders VALUES (?, 'unpaid', ?)";
        ensure!(books.database.execute(insert, (id.0, due))? == 1, "{id} exists already");
        self.arm(&mut books, id, from_millis(due))
    }

    /// Paying and expiring each change the row only if it is unpaid, so exactly one of them wins.
    pub fn pay(&self, id: OrderId) -> Result<()> {
        let (mut books, now) = (self.books(), to_millis(self.scheduler.wall_now())?);
        let pay =
            "UPDATE orders SET state = 'paid' WHERE id = ? AND state = 'unpaid' AND due_ms > ?";
        ensure!(books.database.execute(pay, (id.0, now))? == 1, "{id} is not open for payment");
        books.timers.remove(&id).inspect(|timer| _ = timer.cancel());
        Ok(())
    }

    pub fn state(&self, id: OrderId) -> Result<String> {
        let select = "SELECT state FROM orders WHERE id = ?";
        let state = self.books().database.query_row(select, [id.0], |row| row.get(0));
        state.optional()?.with_context(|| format!("there is no {id}"))
    }

    /// Sets a timer for each order that is due soon and has none here, since the process that took
    /// it may have died. Those that are overdue fire at once.
    fn scan(&self) -> Result<()> {
        // Two periods ahead, so that a late scan makes no order late.
        let soon = to_millis(self.scheduler.wall_now() + 2 * SCAN_EVERY)?;
        let mut books = self.books();
        let unpaid: Vec<(u32, i64)> = books
            .database
            .prepare_cached("SELECT id, due_ms FROM orders WHERE state = 'unpaid' AND due_ms <= ?")?
            .query_map([soon], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (id, due) in unpaid {
            if !books.timers.contains_key(&OrderId(id)) {
                self.arm(&mut books, OrderId(id), from_millis(due))?;
            }
        }
        Ok(())
    }

    /// By the wall clock, since that is what the table holds.
    fn arm(&self, books: &mut Books, id: OrderId, due: SystemTime) -> Result<()> {
        let shop = self.clone();
        books.timers.insert(id, self.scheduler.schedule_at_wall(due, move || shop.expire(id))?);
        Ok(())
    }

    fn expire(&self, id: OrderId) {
        let mut books = self.books();
        books.timers.remove(&id);
        let cancel = "UPDATE orders SET state = 'cancelled' WHERE id = ? AND state = 'unpaid'";
        match books.database.execute(cancel, [id.0]) {
            Ok(0) => {}
            Ok(_) => println!("{id} is cancelled"),
            Err(error) => {
                eprintln!("cannot cancel {id} yet: {error}");
                // Refused only at shutdown, and then the next start tries again.
                let _ = self.arm(&mut books, id, self.scheduler.wall_now() + RETRY);
            }
        }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().expect("nothing panics under this lock")
    }
}

/// Rounds up, so that no order is cancelled early.
fn to_millis(time: SystemTime) -> Result<i64> {
    let millis = time.duration_since(UNIX_EPOCH)?.as_nanos().div_ceil(1_000_000);
    millis.try_into().context("the timeout is too long")
}

fn from_millis(millis: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(millis.try_into().unwrap_or(0))
}

use super::*;
use shardwheel::VirtualEngine;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::UNIX_EPOCH;
use std::{env, thread};

const HOUR: Duration = Duration::from_secs(3600);

fn open_at(path: &Path, hour: u32) -> (VirtualEngine, Shop) {
    let engine = Engine::builder().build_virtual(UNIX_EPOCH + hour * HOUR).unwrap();
    let shop = Shop::open(path, engine.scheduler(), 48 * HOUR).unwrap();
    (engine, shop)
}

fn states<const N: usize>(shop: &Shop, ids: [u32; N]) -> [String; N] {
    ids.map(|id| shop.state(OrderId(id)).unwrap())
}

#[test]
fn an_order_is_cancelled_after_exactly_48_hours_unless_it_is_paid() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (engine, shop) = open_at(file.path(), 0);
    ["order 1", " ORDER\t2\r", ""].into_iter().for_each(|line| obey(&shop, line).unwrap());
    engine.advance(48 * HOUR - Duration::from_millis(1));
    obey(&shop, "pay 1").unwrap();
    assert_eq!(states(&shop, [1, 2]), ["paid", "unpaid"]);
    assert_eq!(engine.stats().pending, 2, "the unpaid order and the scan");

    engine.advance(Duration::from_millis(1));
    assert_eq!(states(&shop, [1, 2]), ["paid", "cancelled"]);
    for line in ["pay 1", "pay 2", "pay 3", "order 1", "order x", "refund 1"] {
        assert!(obey(&shop, line).is_err(), "{line}");
    }
}

#[test]
fn a_restart_keeps_each_deadline() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (id, hour) in [(1, 0), (2, 10)] {
        open_at(file.path(), hour).1.order(OrderId(id)).unwrap();
    }
    let (engine, shop) = open_at(file.path(), 50);
    assert!(shop.pay(OrderId(1)).is_err(), "overdue, though its timer has yet to run");
    engine.advance(7 * HOUR);
    assert_eq!(states(&shop, [1, 2]), ["cancelled", "unpaid"]);
    engine.advance(HOUR);
    assert_eq!(states(&shop, [2]), ["cancelled"]);
}

#[test]
fn an_order_expires_on_time_after_the_process_that_took_it_has_died() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (engine, survivor) = open_at(file.path(), 0);
    {
        let (_engine, other) = open_at(file.path(), 1);
        ["order 1", "order 2", "pay 2"].into_iter().for_each(|line| obey(&other, line).unwrap());
    }
    engine.advance(49 * HOUR - Duration::from_millis(1));
    assert_eq!(states(&survivor, [1, 2]), ["unpaid", "paid"]);
    engine.advance(Duration::from_millis(1));
    assert_eq!(states(&survivor, [1, 2]), ["cancelled", "paid"]);
}

#[test]
fn a_payment_that_races_the_timer_has_one_winner() {
    let timeout = Duration::from_secs(1);
    let engine = Engine::builder().build_virtual(UNIX_EPOCH).unwrap();
    let shop = Shop::open(Path::new(":memory:"), engine.scheduler(), timeout).unwrap();
    for id in (0..200).map(OrderId) {
        shop.order(id).unwrap();
        let paid = thread::scope(|scope| {
            scope.spawn(|| engine.advance(timeout));
            (0..id.0).for_each(|_| thread::yield_now());
            shop.pay(id).is_ok()
        });
        assert_eq!(shop.state(id).unwrap(), if paid { "paid" } else { "cancelled" });
    }
}

#[test]
#[ignore = "the process that the next test starts"]
fn as_a_process() {
    if let Ok(arguments) = env::var("UNPAID_ORDERS") {
        run(Arguments::parse_from(arguments.lines())).unwrap();
    }
}

fn start(path: &Path, timeout: &str) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "as_a_process"]);
    command.env("UNPAID_ORDERS", format!("unpaid_orders\n{}\n{timeout}", path.display()));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn kill_after(mut process: Child, input: &str, output: &str) {
    process.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
    let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with(output)));
    process.kill().unwrap();
    process.wait().unwrap();
}

#[test]
fn after_kill_9_an_overdue_order_is_cancelled() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let orders = "order 1\norder 2\norder 3\npay 1\n";
    kill_after(start(file.path(), "1h"), orders, "order 1 is paid");
    // As if the process had been down for a long time, as far as two of the orders go.
    let database = rusqlite::Connection::open(file.path()).unwrap();
    database.execute("UPDATE orders SET due_ms = 0 WHERE id < 3", []).unwrap();

    kill_after(start(file.path(), "1h"), "", "order 2 is cancelled");
    assert_eq!(states(&open_at(file.path(), 0).1, [1, 2, 3]), ["paid", "cancelled", "unpaid"]);
}

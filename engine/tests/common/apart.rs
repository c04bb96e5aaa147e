//! Runs a test in a process of its own, so that it may change what the whole process shares.
#![allow(dead_code, reason = "each test target uses a part")]

use std::io::{self, Write};
use std::process::{Command, ExitStatus};
use std::{env, thread};

const MARK: &str = "SHARDWHEEL_TEST_APART";

/// Runs the calling test again in a new process, where it calls `test`. Returns how that ended, or
/// `None` in the new process.
pub fn apart(test: impl FnOnce()) -> Option<ExitStatus> {
    run(Command::new(env::current_exe().unwrap()), test)
}

pub fn passes_apart(test: impl FnOnce()) {
    apart(test).inspect(|status| assert!(status.success(), "{status}"));
}

/// As [`passes_apart`], but as root of a user namespace, and with more `options` for `unshare`.
///
/// Many containers allow no such namespace. The test is then skipped aloud, or fails if
/// `SHARDWHEEL_REQUIRE_NAMESPACES` is set.
pub fn passes_unshared(options: &[&str], test: impl FnOnce()) {
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-root-user"]).args(options);
        command
    };
    if env::var_os(MARK).is_none() && !unshare().arg("true").status().is_ok_and(|s| s.success()) {
        assert!(env::var_os("SHARDWHEEL_REQUIRE_NAMESPACES").is_none(), "unshare failed");
        #[allow(clippy::explicit_write, reason = "the test harness would swallow `eprintln!`")]
        return writeln!(io::stderr(), "SKIPPED {}: unshare failed", name()).unwrap();
    }
    let mut command = unshare();
    command.arg(env::current_exe().unwrap());
    run(command, test).inspect(|status| assert!(status.success(), "{status}"));
}

fn run(mut command: Command, test: impl FnOnce()) -> Option<ExitStatus> {
    if env::var_os(MARK).is_some() {
        test();
        return None;
    }
    Some(command.args(["--exact", &name()]).env(MARK, "1").status().unwrap())
}

fn name() -> String {
    thread::current().name().unwrap().into()
}

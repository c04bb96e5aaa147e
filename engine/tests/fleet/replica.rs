//! The program of a replica process. It reads commands, and prints what its jobs do.

use crate::database::with_store;
use crate::{HOUR, LEASE, millis};
use shardwheel::{Cron, FixedRate, Jobs, Tick, Trigger, wait_interrupted};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, io};

pub const ADDRESS: &str = "SHARDWHEEL_TEST_DATABASE";

static MAY_FINISH: AtomicBool = AtomicBool::new(false);

#[test]
#[ignore = "the other tests start it as a process"]
fn main() {
    let Ok(address) = env::var(ADDRESS) else { return };
    let jobs = Jobs::new(shardwheel::global())
        .on_run(|job, run| println!("@end {} {}", job.name(), run.outcome))
        .on_failure(|job, failure| println!("@failure {} {failure}", job.name()));
    let mut lines = io::stdin().lines().map(Result::unwrap);
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    let skew: i64 = lines.next().unwrap().parse().unwrap();
    #[cfg(target_os = "linux")]
    clock::SKEW.store(skew, SeqCst);
    let jobs = with_store(jobs, &address, LEASE).unwrap();
    println!("\n@clock - {}", nanos(SystemTime::now()));

    for line in lines {
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("add", name) => _ = jobs.add(name, trigger(name), body(name)).unwrap(),
            ("finish", _) => MAY_FINISH.store(true, SeqCst),
            ("status", name) => {
                println!("@status {name} {:?}", jobs.get(name).unwrap().status().error);
            }
            _ => panic!("unknown command: {line}"),
        }
    }
}

fn trigger(name: &str) -> Box<dyn Trigger> {
    match name {
        "rate" => Box::new(FixedRate::new(Duration::ZERO, millis(200))),
        "cron" => Box::new(Cron::parse("CRON_TZ=UTC * * * * * *").unwrap().jitter(millis(300))),
        "long" => Box::new(FixedRate::new(Duration::ZERO, HOUR)),
        _ => panic!("unknown job: {name}"),
    }
}

/// The job `long` runs until it is told to finish, or is interrupted.
fn body(name: &str) -> impl Fn(&Tick) -> Result<(), &'static str> + use<> {
    let name = name.to_owned();
    move |tick| {
        let scheduled = nanos(tick.scheduled_wall());
        println!("@start {name} {scheduled} {} {}", tick.attempt(), tick.skipped());
        while name == "long" && !MAY_FINISH.load(SeqCst) {
            if wait_interrupted(millis(20)) && tick.is_stopping() {
                return Err("told to stop");
            }
        }
        Ok(())
    }
}

pub fn nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64
}

/// Sets this process's wall clock apart from the machine's, by standing in for the C library's function.
#[cfg(target_os = "linux")]
mod clock {
    use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

    /// In seconds.
    pub static SKEW: AtomicI64 = AtomicI64::new(0);

    #[unsafe(no_mangle)]
    unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> i32 {
        // SAFETY: the caller passes a valid `timespec`, as the C function requires.
        unsafe {
            let result = libc::syscall(libc::SYS_clock_gettime, clock, time);
            if result == 0 && clock == libc::CLOCK_REALTIME {
                (*time).tv_sec += SKEW.load(SeqCst) as libc::c_long;
            }
            result as i32
        }
    }
}

use crate::support::*;
use shardwheel::{
    BuildErrorKind, Builder, Elapsed, Engine, Interval, JoinError, Pinning, ScheduleError,
    Scheduler, Sleep, Timer, TimerHandle,
};
use std::cell::Cell;
use std::error::Error;
use std::thread;
use std::time::Duration;

#[test]
fn a_bad_setting_is_an_error_that_names_it() {
    let new = Engine::builder;
    let cases: [(Builder, &str); 12] = [
        (new().workers(0), "workers must be from 1 to 4096, not 0"),
        (new().workers(usize::MAX), "workers must be from 1 to 4096"),
        (new().workers(4).max_threads(3), "max_threads (3) must be at least workers (4)"),
        (new().max_threads(0), "max_threads (0)"),
        (new().capacity(0), "capacity of zero"),
        (new().resolution(Duration::ZERO), "resolution must be above zero"),
        (new().resolution(Duration::MAX), "at most 60s"),
        (new().stack_size(64), "at least 65536 bytes, not 64"),
        (new().thread_name_prefix("a\0b"), "NUL"),
        (new().pinning(Pinning::Cores(vec![])), "at least one core"),
        (new().pinning(Pinning::Cores(vec![999_999])), "core 999999"),
        (new().stack_size(isize::MAX as usize / 2), "could not start an engine thread"),
    ];
    for (builder, cause) in cases {
        let message = builder.build().unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} does not say {cause:?}");
    }
}

#[test]
fn a_build_error_has_a_kind_and_the_systems_error_as_its_source() {
    let cases = [
        (Engine::builder().workers(0), BuildErrorKind::InvalidSetting, false),
        (
            Engine::builder().pinning(Pinning::Cores(vec![usize::MAX])),
            BuildErrorKind::Pinning,
            true,
        ),
        (Engine::builder().stack_size(isize::MAX as usize / 2), BuildErrorKind::Spawn, true),
    ];
    for (builder, kind, has_source) in cases {
        let error = builder.build().unwrap_err();
        let is_io = error.source().is_some_and(|source| source.is::<std::io::Error>());
        assert_eq!((error.kind(), is_io), (kind, has_source));
    }
}

#[test]
fn extreme_settings_work() {
    let builders = [
        Engine::builder().keep_alive(Duration::MAX).max_threads(usize::MAX).capacity(usize::MAX),
        Engine::builder().keep_alive(Duration::ZERO).resolution(Duration::from_nanos(1)),
        Engine::builder().spin(Duration::MAX).thread_name_prefix(""),
        Engine::builder().workers(64).resolution(ms(3)),
    ];
    for builder in builders {
        let engine = builder.build().unwrap();
        let deadline = engine.now() + ms(2);
        let started = engine.schedule_at(deadline, std::time::Instant::now).unwrap();
        assert!(outcome(started).unwrap() >= deadline);
    }
}

#[test]
fn the_default_is_one_named_worker_for_each_core() {
    let engine = Engine::builder().thread_name_prefix("named").build().unwrap();
    assert_eq!(engine.stats().threads, thread::available_parallelism().unwrap().get());
    let name = outcome(engine.submit(|| thread::current().name().map(String::from)).unwrap());
    assert!(name.unwrap().unwrap().starts_with("named-"));
}

#[test]
fn tasks_get_the_stack_that_was_asked_for() {
    let engine = Engine::builder().stack_size(64 << 20).build().unwrap();
    fn descend(depth: usize) -> usize {
        let frame = std::hint::black_box([1u8; 1024]);
        if depth == 0 { 0 } else { descend(depth - 1) + usize::from(frame[depth % 1024]) }
    }
    assert_eq!(outcome(engine.submit(|| descend(12_000)).unwrap()).unwrap(), 12_000);
}

#[test]
fn a_due_task_does_not_wait_for_a_coarse_resolution() {
    let engine = Engine::builder().resolution(Duration::from_secs(60)).build().unwrap();
    for round in 0..10 {
        assert_eq!(outcome(engine.submit(move || round).unwrap()).unwrap(), round);
    }
}

#[test]
fn the_types_can_be_shared_and_a_timer_is_one_word() {
    fn shareable<T: Send + Sync + 'static>() {}
    fn boxable<T: Error + Send + Sync + 'static>() {}
    shareable::<(Engine, Scheduler, Timer<Cell<u8>>, TimerHandle, Sleep, Interval)>();
    boxable::<ScheduleError<Cell<u8>>>();
    boxable::<JoinError>();
    boxable::<Elapsed>();
    assert_eq!(size_of::<Option<Timer<String>>>(), size_of::<usize>());
}

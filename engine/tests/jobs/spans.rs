use crate::support::{Log, Rig, every, secs};
use shardwheel::Trigger;
use std::io::{self, Write};

impl Write for Log<u8> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        bytes.iter().for_each(|&byte| self.push(byte));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The subscriber is global, because tracing caches for all threads whether anybody listens. So the
/// other tests are heard too, and this one picks its own lines.
#[test]
fn each_run_has_a_span_with_its_name_and_lateness() {
    let output = Log::<u8>::new();
    let (writer, this_thread) = (output.clone(), std::thread::current().id());
    let writer = move || {
        if std::thread::current().id() == this_thread { writer.clone() } else { Log::new() }
    };
    tracing_subscriber::fmt()
        .with_ansi(false)
        .without_time()
        .with_target(false)
        .with_writer(writer)
        .init();

    let rig = Rig::new();
    rig.jobs.add("closure", every(1).take(1), |_| tracing::info!("working")).unwrap();
    let body = |_: &_| async {
        shardwheel::time::sleep(secs(13)).await;
        tracing::info!("woken");
        Err::<(), _>("down")
    };
    rig.jobs.add_async("future", every(10).take(2), body).unwrap();
    rig.pass(15);
    tracing::info!("outside");
    rig.pass(25);

    let output = String::from_utf8(output.take()).unwrap();
    let expected = [
        r#" INFO job{name="closure" lateness=0ns}: working"#,
        r#" INFO outside"#,
        r#" INFO job{name="future" lateness=0ns}: woken"#,
        r#"ERROR job{name="future" lateness=0ns}: the job failed: down"#,
        r#" INFO job{name="future" lateness=3s}: woken"#,
        r#"ERROR job{name="future" lateness=3s}: the job failed: down"#,
    ];
    assert_eq!(output.lines().collect::<Vec<_>>(), expected);
}

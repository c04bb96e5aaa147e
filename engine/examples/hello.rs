//! A place to start: a repeating task, a delayed one, and a timeout.
//!
//! Run it with `cargo run --example hello`.

use shardwheel::time::{self, Duration};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (timers, tenth) = (shardwheel::global(), Duration::from_millis(100));

    // Closures run on a pool, where they may block.
    let heartbeat = timers.schedule_at_fixed_rate(tenth, tenth, |_| println!("alive"))?;
    let answer = timers.schedule(2 * tenth, || 6 * 7)?;
    println!("the answer is {}", answer.await?);

    // `time` has the functions of `tokio::time`.
    let slow_backend = time::sleep(Duration::from_secs(60));
    if time::timeout(tenth, slow_backend).await.is_err() {
        println!("the backend has timed out");
    }

    heartbeat.cancel();
    Ok(())
}

//! A game loop at 1 kHz that busy-polls a `Driver`, while other threads set its timers.
//!
//! ```sh
//! cargo run --release --example game_loop
//! ```
//!
//! The frames and the players' timers all run on the loop's thread. So the world is a thread-local,
//! and needs no lock.

use anyhow::Result;
use shardwheel::{Driver, Engine, FixedRate, MissedRuns, Scheduler, Trigger};
use std::cell::RefCell;
use std::time::Duration;
use std::{hint, thread};

const FRAME: Duration = Duration::from_millis(1);
const FUSE: Duration = Duration::from_millis(20);

#[derive(Debug, Default, PartialEq)]
struct World {
    frames: u64,
    explosions: u32,
}

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
}

/// A player's connection, on a thread of its own. It returns how many of its bombs it has defused.
fn play(timers: &Scheduler, bombs: u32) -> Result<u32> {
    let mut defused = 0;
    for number in 0..bombs {
        let bomb =
            timers.schedule(FUSE, || WORLD.with_borrow_mut(|world| world.explosions += 1))?;
        thread::sleep(FRAME);
        // A cancel that comes too late says so, and then the bomb goes off.
        defused += u32::from(number % 2 == 0 && bomb.cancel());
    }
    Ok(defused)
}

/// Runs until the last frame and the last bomb. Returns the world, and how many bombs were defused.
fn run(driver: &Driver, frames: u64, players: usize, bombs: u32) -> Result<(World, u32)> {
    let rate = FixedRate::new(FRAME, FRAME).missed_runs(MissedRuns::Skip).take(frames);
    let next_frame = |_: &_| WORLD.with_borrow_mut(|world| world.frames += 1);
    let last_frame = driver.schedule_repeating(rate, next_frame)?;

    thread::scope(|scope| {
        let players: Vec<_> = (0..players).map(|_| scope.spawn(|| play(driver, bombs))).collect();
        let is_over = || {
            last_frame.is_finished()
                && players.iter().all(|player| player.is_finished())
                && driver.stats().pending == 0
        };
        while !is_over() {
            // A real loop would poll its sockets or its ring here too.
            if driver.turn() == 0 {
                hint::spin_loop();
            }
        }
        let defused = players.into_iter().map(|player| player.join().expect("no player panics"));
        Ok((WORLD.take(), defused.sum::<Result<u32>>()?))
    })
}

fn main() -> Result<()> {
    let driver = Engine::builder().build_driver()?;
    let (World { frames, explosions }, defused) = run(&driver, 2_000, 4, 1_000)?;
    println!("{frames} frames, {explosions} bombs exploded, {defused} defused");
    for quantile in [0.5, 0.99] {
        let late = driver.stats().task_lateness.quantile(quantile).unwrap_or_default();
        println!("{:.0}% of the timers were less than {late:?} late", quantile * 100.0);
    }
    Ok(())
}

#[test]
fn every_bomb_explodes_on_the_loops_thread_unless_it_was_defused() {
    let driver = Engine::builder().build_driver().unwrap();
    let (world, defused) = run(&driver, 30, 3, 20).unwrap();
    assert_eq!(world, World { frames: 30, explosions: 60 - defused });
}

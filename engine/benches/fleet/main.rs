//! Measures jobs in a store, with replica processes on a PostgreSQL server of its own.
//!
//! ```sh
//! cargo bench -p shardwheel --features postgres,sqlite --bench fleet
//! ```

#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod replica;
#[cfg(unix)]
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/fleet/server.rs"]
mod server;

#[cfg(unix)]
fn main() -> anyhow::Result<()> {
    use clap::Parser;

    #[derive(Parser)]
    struct Arguments {
        /// How long each load runs. The takeover always takes a default lease.
        #[arg(long, default_value_t = 20)]
        seconds: u64,
        /// Cargo passes this to a benchmark, and leaves it out when it runs one as a test.
        #[arg(long, hide = true)]
        bench: bool,
        #[arg(long, hide = true, requires = "database")]
        replica: Option<replica::Load>,
        #[arg(long, hide = true)]
        database: Option<String>,
    }

    let Arguments { seconds, bench, replica, database } = Arguments::parse();
    match replica.zip(database) {
        Some((load, database)) => replica::run(load, database),
        None if bench => measure::all(std::time::Duration::from_secs(seconds)),
        None => Ok(()),
    }
}

#[cfg(not(unix))]
fn main() {
    eprintln!("This benchmark needs Unix.");
}

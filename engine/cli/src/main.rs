//! `shardwheel-jobs` lists and operates the jobs in a store. It never runs one.

mod address;
mod table;
mod text;
mod tls;

use address::Address;
use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use shardwheel::store::{Client, Postgres, Sqlite};
use std::io::{self, Write};
use std::process::ExitCode;

/// Lists and operates the jobs that a service keeps in SQLite or PostgreSQL.
///
/// The service's replicas act on a change within two seconds.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The path of a SQLite file, or a URL such as postgres://user@host/name?sslmode=verify-full
    #[arg(long, short, global = true, env = "DATABASE_URL", hide_env_values = true)]
    database: Option<String>,
    /// The PostgreSQL schema that has the tables [default: the first of the role's search path]
    #[arg(long, global = true)]
    schema: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show every job, with its next and its last run
    List {
        /// Print JSON in place of a table
        #[arg(long)]
        json: bool,
    },
    /// Start no scheduled runs until the job is resumed
    Pause { name: String },
    /// Go on at the job's next time, without making up for the pause
    Resume { name: String },
    /// Have a replica make one more run, now or after the one in progress
    #[command(visible_alias = "run-now")]
    Run { name: String },
    /// Give the job another trigger, until the program declares a new one
    Reschedule {
        name: String,
        /// Such as "every 1h30m; jitter 5m", "fixed delay 10s" or "CRON_TZ=UTC 0 2 * * *"
        #[arg(required = true)]
        trigger: Vec<String>,
    },
    /// Give up the run in progress, so that the schedule goes on
    Abandon { name: String },
    /// Delete the job's row. A replica that still has the job adds it afresh
    Forget { name: String },
    /// Print the statements that create the tables and grant their use. It connects to nothing
    Schema {
        /// The role that the service connects as
        #[arg(long, default_value = "service")]
        role: String,
    },
}

fn main() -> ExitCode {
    let (message, code) = match Arguments::try_parse() {
        Ok(arguments) => match run(arguments) {
            Ok(output) => return print(&output),
            Err(error) => (
                format!(
                    "shardwheel-jobs: {}\n",
                    text::visible(&text::without_addresses(&format!("{error:#}")))
                ),
                1,
            ),
        },
        Err(help) if !help.use_stderr() => return print(&help.to_string()),
        Err(error) => {
            let message = text::without_addresses(&error.to_string());
            (message.lines().map(|line| text::visible(line) + "\n").collect(), 2)
        }
    };
    _ = io::stderr().write_all(message.as_bytes());
    ExitCode::from(code)
}

/// A reader that has gone, as `head` does, is no error.
fn print(output: &str) -> ExitCode {
    match io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            _ = writeln!(io::stderr(), "shardwheel-jobs: cannot write the output: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(Arguments { database, schema, command }: Arguments) -> Result<String> {
    let database = database.filter(|text| !text.trim().is_empty());
    let address = database.as_deref().map(Address::parse).transpose()?;
    let client = || -> Result<Client> {
        match address.as_ref().context("name the database with --database or DATABASE_URL")? {
            Address::Sqlite(path) => {
                anyhow::ensure!(
                    schema.is_none(),
                    "a SQLite file has no schemas, so leave out --schema"
                );
                anyhow::ensure!(path.is_file(), "there is no file {}", path.display());
                Ok(Client::new(Sqlite::open_existing(path)?))
            }
            Address::Postgres(server) => {
                let (config, connector) = (server.config.clone(), tls::connector(server)?);
                let store = Postgres::new(move || config.connect(connector.clone())).existing();
                Ok(Client::new(schema.iter().fold(store, Postgres::with_schema)))
            }
        }
    };
    let done = |name: &str, what: &str| format!("The job \"{}\" {what}.\n", text::visible(name));
    Ok(match command {
        Command::List { json: true } => text::json(&client()?.list()?)? + "\n",
        Command::List { json: false } => {
            table::render(&client()?.list()?, std::time::SystemTime::now())
        }
        Command::Pause { name } => client()?.pause(&name).map(|()| done(&name, "is paused"))?,
        Command::Resume { name } => client()?.resume(&name).map(|()| done(&name, "is resumed"))?,
        Command::Run { name } => client()?
            .run_now(&name)
            .map(|()| done(&name, "has one more run waiting for a replica"))?,
        Command::Reschedule { name, trigger } => client()?
            .reschedule(&name, &trigger.join(" "))
            .map(|()| done(&name, "is rescheduled"))?,
        Command::Abandon { name } => {
            client()?.abandon(&name).map(|()| done(&name, "has given up its run"))?
        }
        Command::Forget { name } => {
            client()?.forget(&name).map(|()| done(&name, "is forgotten"))?
        }
        Command::Schema { .. } if matches!(address, Some(Address::Sqlite(_))) => {
            Sqlite::statements()
        }
        Command::Schema { role } => {
            Postgres::statements(schema.as_deref().unwrap_or("public"), &role)
        }
    })
}

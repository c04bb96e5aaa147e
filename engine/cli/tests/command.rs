//! The command as an operator runs it, on a real SQLite file and a real PostgreSQL server.
#![cfg(unix)]

#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../../tests/fleet/server.rs"]
mod server;

use server::Server;
use shardwheel::store::{Postgres, Sqlite, Store};
use shardwheel::{FixedRate, JobState, JobStatus, Jobs};
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);
const ODD_NAME: &str = "odd\u{1b}[2J\n\u{9b}\u{202e}";

/// The output, or else what it has printed as its error.
fn command(database: Option<&str>, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shardwheel-jobs"));
    command.env_clear().envs(database.map(|address| ("DATABASE_URL", address)));
    let output = command.args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// Leaves the job `billing`, and one with an odd name that has failed.
fn fill(store: impl Store) {
    let (failed, has_failed) = mpsc::channel();
    let jobs = Jobs::new(shardwheel::global())
        .with_store(store)
        .on_failure(move |_, _| failed.send(()).unwrap());
    jobs.add("billing", FixedRate::new(HOUR, HOUR), |_| ()).unwrap();
    jobs.add(ODD_NAME, FixedRate::new(Duration::ZERO, HOUR), |_| Err::<(), _>("disk\r\u{7}full"))
        .unwrap();
    has_failed.recv().unwrap();
    jobs.sync().wait().unwrap();
    jobs.stop(HOUR).wait().unwrap();
}

fn operate(address: &str) {
    let run = |arguments: &[&str]| command(Some(address), arguments);
    let list =
        || serde_json::from_str::<Vec<JobStatus>>(&run(&["list", "--json"]).unwrap()).unwrap();
    let table = run(&["list"]).unwrap();
    assert!(
        table.starts_with("JOB ") && table.contains("every 1h") && table.contains("in 59m"),
        "{table}"
    );
    assert!(table.contains(r"odd\u{1b}[2J\n\u{9b}\u{202e}: failed: disk\r\u{7}full"), "{table}");
    for output in [table, run(&["list", "--json"]).unwrap(), run(&["resume", ODD_NAME]).unwrap()] {
        assert!(output.chars().all(|c| c == '\n' || c.is_ascii() && !c.is_control()), "{output:?}");
    }
    assert_eq!(list()[1].name, ODD_NAME);

    run(&["pause", "billing"]).unwrap();
    run(&["run", "billing"]).unwrap();
    run(&["reschedule", "billing", "Every", "90 M;", "JITTER 5m\r\n"]).unwrap();
    let job = list().remove(0);
    assert_eq!(
        (job.state, job.queued_runs, job.trigger.unwrap()),
        (JobState::Paused, 1, "every 1h30m; jitter 5m".into())
    );

    let before = list();
    assert!(
        run(&["pause", "Billing"])
            .unwrap_err()
            .contains(r#"no job "Billing" in the store, but there is "billing""#)
    );
    assert!(
        run(&["reschedule", "billing", "every 5 weeks"]).unwrap_err().contains("is not a duration")
    );
    assert!(run(&["abandon", "billing"]).unwrap_err().contains("no run to abandon"));
    assert_eq!(list()[0], before[0]);
    run(&["forget", "billing"]).unwrap();
    assert_eq!(list().len(), 1);
}

#[test]
fn it_operates_a_sqlite_file_and_creates_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("jobs.db");
    let list = || command(None, &["--database", path.to_str().unwrap(), "list"]);
    assert!(list().unwrap_err().contains("there is no file") && !path.exists());
    fs::write(&path, "").unwrap();
    assert!(list().unwrap_err().contains("no table shardwheel_jobs"));
    assert!(fs::read(&path).unwrap().is_empty());
    fill(Sqlite::open(&path).unwrap());
    operate(path.to_str().unwrap());
}

#[test]
fn it_prints_no_password() {
    let url = "postgres://user:hunter2@%2Fnowhere/name";
    let outputs = [
        command(Some(url), &["list"]),
        command(Some(url), &["--help"]),
        command(None, &[url, "list"]),
        command(None, &["list", &format!("--json={url}")]),
        command(Some(&url.replace("postgres", "postgre")), &["list"]),
        command(Some(&format!("{url}?sslmode=hunter2")), &["list"]),
        command(Some("user:hunter2@host/name"), &["list"]),
        command(Some("host=db password=hunter2"), &["list"]),
    ];
    for output in outputs {
        let (Ok(output) | Err(output)) = output;
        assert!(!output.is_empty() && !output.contains("hunter2"), "{output}");
    }
}

#[test]
fn it_operates_postgresql_with_the_grants_that_it_prints_and_with_tls_as_asked() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let Some(server) = Server::if_installed(&format!(
        "fsync = off\nlisten_addresses = '127.0.0.1'\nport = {port}"
    )) else {
        return;
    };
    let url = |host: &str, query: &str| format!("postgres://app@{host}:{port}/postgres?{query}");
    let list = |host, query: &str| command(Some(&url(host, query)), &["list"]);
    let admin =
        || server::connect(&format!("host=127.0.0.1 port={port} user=test dbname=postgres"));
    admin().batch_execute("CREATE ROLE app LOGIN").unwrap();
    assert!(list("127.0.0.1", "").unwrap_err().contains("no table shardwheel_jobs"));

    admin().batch_execute(&command(None, &["schema", "--role", "app"]).unwrap()).unwrap();
    let own = url("127.0.0.1", "");
    fill(Postgres::new(move || postgres::Client::connect(&own, postgres::NoTls)));
    operate(&url("127.0.0.1", ""));
    assert!(list("127.0.0.1", "sslmode=require").unwrap_err().contains("TLS"));

    let (data, folder) = (server.folder().join("data"), server.folder().display());
    let [ours, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let files = [
        ("server.crt", ours.cert.pem()),
        ("server.key", ours.signing_key.serialize_pem()),
        ("other.crt", other.cert.pem()),
    ];
    for (name, pem) in files {
        fs::write(data.join(name), pem).unwrap();
        fs::set_permissions(data.join(name), fs::Permissions::from_mode(0o600)).unwrap();
        chown(data.join(name), Some(data.metadata().unwrap().uid()), None).unwrap();
    }
    admin().batch_execute("ALTER SYSTEM SET ssl = on").unwrap();
    fs::write(data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n").unwrap();
    server.run("pg_ctl", &["stop"]);
    server.start();
    for (host, mode, roots, works) in [
        ("127.0.0.1", "disable", "", false),
        ("127.0.0.1", "prefer", "", true),
        ("127.0.0.1", "require", "", true),
        ("127.0.0.1", "require", "other", false),
        ("127.0.0.1", "verify-ca", "server", true),
        ("127.0.0.1", "verify-ca", "other", false),
        ("127.0.0.1", "verify-full", "server", false),
        ("localhost", "verify-full", "server", true),
        ("localhost", "verify-full", "", false),
    ] {
        let roots = if roots.is_empty() {
            String::new()
        } else {
            format!("&sslrootcert={folder}/data/{roots}.crt")
        };
        let result = list(host, &format!("sslmode={mode}{roots}"));
        assert_eq!(result.is_ok(), works, "{host} {mode} {roots}: {result:?}");
    }
}

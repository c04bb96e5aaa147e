//! A PostgreSQL server in a temporary folder. It listens only on a socket in that folder.

use nix::unistd::{Uid, User};
use postgres::{Client, NoTls};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

pub struct Server {
    binaries: PathBuf,
    folder: PathBuf,
    /// Stops the server and removes the folder when its input closes, however this process ends.
    cleaner: Child,
    databases: AtomicU32,
}

impl Server {
    /// For a test, which says so if it has to leave PostgreSQL out.
    pub fn if_installed(settings: &str) -> Option<Self> {
        required("PostgreSQL", Self::new(settings))
    }

    /// `None` if PostgreSQL is not installed. `settings` are lines for `postgresql.conf`.
    pub fn new(settings: &str) -> Option<Self> {
        let binaries = binaries()?;
        let folder = tempfile::tempdir().unwrap().keep();
        if let Some(user) = unprivileged_user() {
            chown(&folder, Some(user.uid.as_raw()), Some(user.gid.as_raw())).unwrap();
        }
        let script = r#"read line; kill $(cat "$1"/pooler*.pid); "$0" stop -m immediate -D "$1/data"; rm -rf "$1""#;
        let mut cleaner = command(Path::new("sh"), &folder);
        cleaner.args(["-c", script]).arg(binaries.join("pg_ctl")).arg(&folder).process_group(0);
        cleaner.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let cleaner = cleaner.spawn().unwrap();
        let server = Self { binaries, folder, cleaner, databases: AtomicU32::new(0) };

        server.run("initdb", &["-A", "trust", "-U", "test", "-E", "UTF8", "--no-locale", "-N"]);
        let (file, socket) = (server.folder.join("data/postgresql.conf"), server.folder.display());
        let local = format!("listen_addresses = ''\nunix_socket_directories = '{socket}'");
        let defaults = fs::read_to_string(&file).unwrap();
        fs::write(file, format!("{defaults}\n{local}\nport = 5432\n{settings}\n")).unwrap();
        server.start();
        Some(server)
    }

    #[allow(dead_code, reason = "only the command's tests put files there")]
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Puts PgBouncer in transaction mode before the server, and returns the address of `database` through
    /// it. It has `connections` to the server for each database. `None` if it is not installed.
    pub fn pooled(&self, database: &str, connections: usize) -> Option<String> {
        let program = ["/usr/sbin/pgbouncer", "/usr/bin/pgbouncer"].map(Path::new);
        let program = required("PgBouncer", program.into_iter().find(|path| path.exists()))?;
        let (folder, port) = (self.folder.display(), 6432 + self.databases.fetch_add(1, Relaxed));
        let settings = format!(
            "[databases]\n* = host={folder} port=5432\n[pgbouncer]\nlisten_port = {port}\n\
             unix_socket_dir = {folder}\nauth_type = trust\nauth_file = users\npool_mode = transaction\n\
             default_pool_size = {connections}\npidfile = pooler{port}.pid\nlogfile = pooler{port}.log\n"
        );
        fs::write(self.folder.join("users"), "\"test\" \"\"\n").unwrap();
        fs::write(self.folder.join(format!("pooler{port}.ini")), settings).unwrap();
        let output = command(program, &self.folder)
            .arg("-d")
            .arg(format!("pooler{port}.ini"))
            .output()
            .unwrap();
        assert!(output.status.success(), "PgBouncer failed: {output:?}");
        let (address, start) = (format!("{database} port={port}"), Instant::now());
        while let Err(error) = Client::connect(&address, NoTls) {
            assert!(
                start.elapsed() < Duration::from_secs(60),
                "PgBouncer does not answer: {error}"
            );
            thread::sleep(Duration::from_millis(20));
        }
        Some(address)
    }

    pub fn start(&self) {
        self.run("pg_ctl", &["start", "-w", "-t", "300", "-l", "log"]);
    }

    /// Returns how to connect to it.
    pub fn create_database(&self) -> String {
        let name = format!("jobs{}", self.databases.fetch_add(1, Relaxed));
        connect(&self.address("postgres"))
            .batch_execute(&format!("CREATE DATABASE {name}"))
            .unwrap();
        self.address(&name)
    }

    /// Has the sessions that start from now on count for [`logged_queries`](Self::logged_queries).
    pub fn log_queries(&self, address: &str) {
        let mut client = connect(address);
        let name: String = client.query_one("SELECT current_database()::text", &[]).unwrap().get(0);
        client.batch_execute(&format!("ALTER DATABASE {name} SET log_statement = 'all'")).unwrap();
    }

    pub fn logged_queries(&self) -> usize {
        let log = fs::read_to_string(self.folder.join("log")).unwrap();
        log.matches("LOG:  execute").count() + log.matches("LOG:  statement").count()
    }

    pub fn run(&self, program: &str, arguments: &[&str]) {
        let mut command = command(&self.binaries.join(program), &self.folder);
        let output = command.args(arguments).args(["-D", "data"]).output().unwrap();
        let log = fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        assert!(output.status.success(), "{program} failed: {output:?}\n{log}");
    }

    fn address(&self, database: &str) -> String {
        format!("host='{}' user=test dbname={database}", self.folder.display())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.cleaner.wait();
    }
}

pub fn connect(address: &str) -> Client {
    Client::connect(address, NoTls).unwrap()
}

fn required<T>(program: &str, found: Option<T>) -> Option<T> {
    if found.is_none() {
        let is_required = env::var_os("SHARDWHEEL_REQUIRE_POSTGRES").is_some();
        assert!(!is_required, "SHARDWHEEL_REQUIRE_POSTGRES is set, but {program} is not installed");
        // Unlike `eprintln!`, this is not captured.
        let notice = format!("\n{program} is not installed, so a test leaves it out.\n");
        _ = io::Write::write_all(&mut io::stderr(), notice.as_bytes());
    }
    found
}

/// Debian keeps them off the path.
fn binaries() -> Option<PathBuf> {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders =
        debian.map(|version| version.path().join("bin")).chain(env::split_paths(&path));
    folders.find(|folder| {
        ["initdb", "pg_ctl", "postgres"].iter().all(|name| folder.join(name).exists())
    })
}

/// PostgreSQL refuses to run as root.
fn unprivileged_user() -> Option<User> {
    Uid::effective().is_root().then(|| User::from_name("nobody").unwrap().unwrap())
}

fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("LC_ALL", "C").env_remove("PGPORT");
    if let Some(user) = unprivileged_user() {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command
}

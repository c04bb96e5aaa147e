//! A connection whose calls end. The `postgres` crate waits for ever for a backend that is frozen, since
//! its machine still answers TCP. So each connection has a thread, which is left behind if it is silent.

use crate::jobs::lock;
use crate::jobs::store::sql::Result;
use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use postgres::{Client, Row};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

/// With so many connections open, a call waits on. More would let a locked table use up the server's.
const MOST_CONNECTIONS: usize = 4;

/// How often a statement is sent that fails because the database's default isolation is a strict one.
const SERIALIZATION_TRIES: u32 = 20;

pub(super) type Parameters = Vec<(Box<dyn ToSql + Send + Sync>, Type)>;

type Connect = Box<dyn FnMut() -> Result<Client> + Send>;

type Call = Box<dyn FnOnce(&mut Client) + Send>;

pub(super) struct Connector {
    connect: Arc<Mutex<Connect>>,
    /// Each connection's thread has a count of it.
    threads: Arc<()>,
}

pub(super) struct Connection {
    calls: Sender<Call>,
    patience: Duration,
    threads: Weak<()>,
}

impl Connector {
    pub(super) fn new(connect: impl FnMut() -> Result<Client> + Send + 'static) -> Self {
        Self { connect: Arc::new(Mutex::new(Box::new(connect))), threads: Arc::new(()) }
    }

    pub(super) fn connect(&self, patience: Duration) -> Result<Connection> {
        let (connect, alive) = (Arc::clone(&self.connect), Arc::clone(&self.threads));
        let ((calls, to_make), (report, reports)) = (mpsc::channel::<Call>(), mpsc::channel());
        thread::Builder::new().name("shardwheel-pg".into()).spawn(move || {
            let _alive = alive;
            let connected = lock(&connect)();
            let mut client = match connected {
                Ok(client) => client,
                Err(error) => return drop(report.send(Err(error))),
            };
            _ = report.send(Ok(()));
            to_make.iter().for_each(|call| call(&mut client));
        })?;
        reports.recv().map_err(|_| "the function that connects has panicked")??;
        Ok(Connection { calls, patience, threads: Arc::downgrade(&self.threads) })
    }
}

impl Connection {
    pub(super) fn query(&self, statement: String, parameters: Parameters) -> Result<Vec<Row>> {
        self.call(move |client| {
            let parameters: Vec<_> =
                parameters.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect();
            let mut result = client.query_typed(&statement, &parameters);
            for tries in 1..SERIALIZATION_TRIES {
                let code = result.as_ref().err().and_then(postgres::Error::code);
                if code != Some(&SqlState::T_R_SERIALIZATION_FAILURE) {
                    break;
                }
                thread::sleep(Duration::from_millis((tries - 1).into()));
                result = client.query_typed(&statement, &parameters);
            }
            result
        })
    }

    /// Runs the statements as one transaction, in which each sees what others have committed.
    pub(super) fn execute(&self, statements: &str) -> Result<()> {
        let statements = format!("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {statements}");
        self.call(move |client| client.batch_execute(&statements))
    }

    fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Client) -> std::result::Result<T, postgres::Error> + Send + 'static,
    ) -> Result<T> {
        let (answer, answers) = mpsc::channel();
        _ = self.calls.send(Box::new(move |client| drop(answer.send(call(client)))));
        loop {
            match answers.recv_timeout(self.patience) {
                Ok(result) => return Ok(result?),
                // The connector has a count too.
                Err(RecvTimeoutError::Timeout)
                    if self.threads.strong_count() > MOST_CONNECTIONS => {}
                Err(RecvTimeoutError::Timeout) => {
                    return Err(format!("no answer for {:.0?}", self.patience).into());
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err("the connection's thread has panicked".into());
                }
            }
        }
    }
}

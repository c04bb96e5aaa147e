//! Reading where the database is.

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use postgres::config::SslMode;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

/// How long to wait for a machine that does not answer, unless the URL says otherwise.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub enum Address {
    Sqlite(PathBuf),
    Postgres(Box<Server>),
}

pub struct Server {
    pub config: postgres::Config,
    pub check: Check,
    /// The file of the authorities to trust, in place of the system's.
    pub roots: Option<PathBuf>,
}

/// What is checked of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Nothing,
    Authority,
    AuthorityAndName,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self::Sqlite(text.strip_prefix("sqlite:").unwrap_or(text).into()));
        };
        match &*scheme.to_lowercase() {
            "postgres" | "postgresql" => Ok(Self::Postgres(Box::new(Server::parse(rest)?))),
            "sqlite" => Ok(Self::Sqlite(rest.into())),
            _ => bail!(
                "the database must be the path of a SQLite file, or a URL that starts with postgres://"
            ),
        }
    }
}

impl Server {
    /// The `postgres` crate knows only some of libpq's settings for TLS, so they are all taken out here.
    fn parse(url: &str) -> Result<Self> {
        let after_credentials = url.find('@').unwrap_or(0);
        let query_at =
            url[after_credentials..].find('?').map_or(url.len(), |at| after_credentials + at);
        let (base, query) = url.split_at(query_at);
        let (mut mode, mut roots, mut others) =
            (env::var("PGSSLMODE").ok(), env::var("PGSSLROOTCERT").ok(), Vec::new());
        for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
            match &*key.to_lowercase() {
                "sslmode" => mode = value,
                "sslrootcert" => roots = value,
                _ => others.push(pair),
            }
        }
        let url = format!("postgres://{base}?{}", others.join("&"));
        let mut config: postgres::Config = url.parse().context("cannot read the database's URL")?;
        let has_roots = roots.is_some();
        let (mode, check) = match mode.map(|mode| mode.trim().to_lowercase()).as_deref() {
            Some("disable") => (SslMode::Disable, Check::Nothing),
            None | Some("require") if roots.as_deref() == Some("system") => {
                (SslMode::Require, Check::AuthorityAndName)
            }
            None | Some("allow" | "prefer") => (SslMode::Prefer, Check::Nothing),
            Some("require") if !has_roots => (SslMode::Require, Check::Nothing),
            Some("require" | "verify-ca") => (SslMode::Require, Check::Authority),
            Some("verify-full") => (SslMode::Require, Check::AuthorityAndName),
            Some(_) => {
                bail!("sslmode must be disable, allow, prefer, require, verify-ca or verify-full")
            }
        };
        config.ssl_mode(mode);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        Ok(Self {
            config,
            check,
            roots: roots.filter(|roots| roots != "system").map(PathBuf::from),
        })
    }
}

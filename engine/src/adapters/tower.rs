//! A timeout for tower services, under the names that `tower::timeout` gives its own.
//!
//! ```
//! use axum::error_handling::HandleErrorLayer;
//! use axum::http::StatusCode;
//! use shardwheel::tower::{TimeoutLayer, error::Elapsed};
//! use std::time::Duration;
//!
//! let status = |error: tower::BoxError| async move {
//!     match error.is::<Elapsed>() {
//!         true => StatusCode::REQUEST_TIMEOUT,
//!         false => StatusCode::INTERNAL_SERVER_ERROR,
//!     }
//! };
//! let layers = (HandleErrorLayer::new(status), TimeoutLayer::new(Duration::from_secs(10)));
//! let app: axum::Router = axum::Router::new().layer(layers);
//! ```

use crate::time;
use future::ResponseFuture;
use std::task::{Context, Poll};
use std::time::Duration;
use tower::{BoxError, Layer, Service};

/// Wraps services in a [`Timeout`].
#[derive(Clone, Debug)]
pub struct TimeoutLayer {
    limit: Duration,
}

impl TimeoutLayer {
    /// Gives each request `limit` to be answered in.
    pub const fn new(limit: Duration) -> Self {
        Self { limit }
    }
}

impl<S> Layer<S> for TimeoutLayer {
    type Service = Timeout<S>;

    fn layer(&self, inner: S) -> Timeout<S> {
        Timeout::new(inner, self.limit)
    }
}

/// A service whose requests fail with [`error::Elapsed`] if they take too long.
///
/// The limit counts from `call`, on the scheduler that is [current](crate::Scheduler::current) then. The
/// wait for `poll_ready` is not limited.
#[derive(Clone, Debug)]
pub struct Timeout<S> {
    inner: S,
    limit: Duration,
}

impl<S> Timeout<S> {
    /// Gives each request to `inner` `limit` to be answered in.
    pub const fn new(inner: S, limit: Duration) -> Self {
        Self { inner, limit }
    }

    /// The wrapped service.
    pub fn get_ref(&self) -> &S {
        &self.inner
    }

    /// The wrapped service, to change.
    pub fn get_mut(&mut self) -> &mut S {
        &mut self.inner
    }

    /// Takes the wrapped service back out.
    pub fn into_inner(self) -> S {
        self.inner
    }
}

impl<S, Request> Service<Request> for Timeout<S>
where
    S: Service<Request, Error: Into<BoxError>>,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = ResponseFuture<S::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        ResponseFuture::new(time::timeout(self.limit, self.inner.call(request)))
    }
}

/// The error of a request that took too long.
pub mod error {
    /// It is tower's own type, so that handlers which look for that keep working.
    pub use tower::timeout::error::Elapsed;
}

/// The future of a request.
pub mod future {
    use super::{BoxError, error::Elapsed, time};
    use pin_project_lite::pin_project;
    use std::pin::Pin;
    use std::task::{Context, Poll};

    pin_project! {
        /// The response of a [`Timeout`](super::Timeout).
        #[derive(Debug)]
        #[must_use = "futures do nothing unless awaited"]
        pub struct ResponseFuture<F> {
            #[pin]
            response: time::Timeout<F>,
        }
    }

    impl<F> ResponseFuture<F> {
        pub(super) fn new(response: time::Timeout<F>) -> Self {
            Self { response }
        }
    }

    impl<F, T, E> Future for ResponseFuture<F>
    where
        F: Future<Output = Result<T, E>>,
        E: Into<BoxError>,
    {
        type Output = Result<T, BoxError>;

        fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
            self.project().response.poll(context).map(|outcome| match outcome {
                Ok(response) => response.map_err(Into::into),
                Err(_) => Err(Elapsed::new().into()),
            })
        }
    }
}

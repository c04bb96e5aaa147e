use crate::routes;
use crate::store::Store;
use shardwheel::{Engine, time};
use std::time::{Duration, SystemTime};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const MINUTE: Duration = Duration::from_secs(60);

/// Runs `client` in virtual time on a store whose sessions last 30 minutes. Lists what expired.
fn expiries(client: impl AsyncFnOnce(Store)) -> Vec<String> {
    let engine = Engine::builder().build_virtual(SystemTime::UNIX_EPOCH).unwrap();
    let (start, mut expired) = (engine.now(), Vec::new());
    let (store, keeper) = Store::new(30 * MINUTE, |id, data| {
        expired.push(format!("{id}={data} at {}", (time::now() - start).as_secs() / 60));
    });
    engine.block_on(async { tokio::join!(keeper, client(store)) });
    expired
}

#[test]
fn a_session_lasts_from_its_last_use() {
    let expired = expiries(async |store| {
        for id in ["unused", "read", "written", "removed"] {
            store.put(id.into(), "old".into()).await;
        }
        time::sleep(10 * MINUTE).await;
        assert_eq!(store.get("read".into()).await.unwrap(), "old");
        assert_eq!(store.remove("removed".into()).await.unwrap(), "old");
        time::sleep(19 * MINUTE).await;
        assert_eq!(store.put("written".into(), "new".into()).await.unwrap(), "old");
        time::sleep(60 * MINUTE).await;
    });
    assert_eq!(expired, ["unused=old at 30", "read=old at 40", "written=new at 59"]);
}

#[test]
fn a_write_at_the_very_deadline_starts_a_new_session() {
    let expired = expiries(async |store| {
        store.put("id".into(), "old".into()).await;
        time::sleep(30 * MINUTE).await;
        assert_eq!(store.put("id".into(), "new".into()).await, None);
        time::sleep(29 * MINUTE).await;
        assert_eq!(store.get("id".into()).await.unwrap(), "new");
    });
    assert_eq!(expired, ["id=old at 30"]);
}

#[test]
fn no_request_finds_a_session_while_many_expire() {
    let expired = expiries(async |store| {
        for id in 0..1_000 {
            store.put(id.to_string(), "old".into()).await;
        }
        time::sleep(30 * MINUTE).await;
        assert_eq!(store.get("999".into()).await, None);
    });
    assert_eq!(expired.len(), 1_000);
}

#[tokio::test]
async fn a_session_expires_under_tokio() {
    let (sender, mut expired) = tokio::sync::mpsc::unbounded_channel();
    let (store, keeper) = Store::new(MINUTE / 30_000, move |id, _| sender.send(id).unwrap());
    tokio::spawn(keeper);
    store.put("id".into(), "data".into()).await;
    assert_eq!(expired.recv().await.unwrap(), "id");
    assert_eq!(store.get("id".into()).await, None);
}

#[tokio::test]
async fn it_speaks_http() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (store, keeper) = Store::new(600 * MINUTE, |_, _| {});
    tokio::spawn(keeper);
    tokio::spawn(axum::serve(listener, routes(store)).into_future());

    for (method, body, status, answer) in [
        ("PUT", "basket=3", 201, ""),
        ("GET", "", 200, "basket=3"),
        ("DELETE", "", 204, ""),
        ("GET", "", 404, ""),
    ] {
        let headers = format!("host: test\r\nconnection: close\r\ncontent-length: {}", body.len());
        let request = format!("{method} /sessions/abc HTTP/1.1\r\n{headers}\r\n\r\n{body}");
        let (mut stream, mut response) =
            (TcpStream::connect(address).await.unwrap(), String::new());
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.read_to_string(&mut response).await.unwrap();
        assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{response}");
        assert!(response.ends_with(&format!("\r\n\r\n{answer}")), "{response}");
    }
}

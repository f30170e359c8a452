//! A standby has no engine, so it passes reads on to the leader.

use std::error::Error;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use crate::access::{Gate, RELAYED};
use crate::driver::Role;
use crate::reply::{Failure, Responder, Verbatim};

/// The body is the leader's, so only this tells a client whom it has reached.
const VIA_STANDBY: &str = "longshore-via-standby";

pub(crate) async fn to_leader(
    State((responder, gate)): State<(Responder, Gate)>,
    request: Request,
    next: Next,
) -> Response {
    let status = responder.view.driver().status();
    if status.role == Role::Leader {
        return next.run(request).await;
    }
    let refuse = |cause| Failure::unavailable(format!("this replica stands by, and {cause}"));
    // Two standbys may each take the other for the leader.
    let Some(leader) = status.leader.filter(|_| !request.headers().contains_key(RELAYED)) else {
        return refuse("no leader is known".to_owned()).into_response();
    };
    let key = gate.keeper.and_then(|keeper| keeper.relay_key()).unwrap_or_default();
    let reply = relay(&responder, (&leader, &key), request).await;
    let unreached = |error| refuse(format!("cannot reach the leader at {leader}: {error}"));
    reply.map_err(unreached).into_response()
}

async fn relay(
    responder: &Responder,
    (leader, key): (&str, &str),
    request: Request,
) -> Result<Response, Box<dyn Error + Send + Sync>> {
    let leader: Uri = leader.parse()?;
    let authority = leader.authority().filter(|_| leader.scheme_str() == Some("http"));
    let authority = authority.ok_or("that is no http:// URL")?;
    let (asked, _) = request.into_parts();
    let mut onward = Request::builder()
        .method(asked.method)
        .uri(asked.uri.path_and_query().map_or("/", |target| target.as_str()))
        .header(header::HOST, authority.as_str())
        .header(RELAYED, key);
    for name in [header::AUTHORIZATION, header::ACCEPT, header::ACCEPT_ENCODING] {
        if let Some(value) = asked.headers.get(&name) {
            onward = onward.header(name, value);
        }
    }
    let address = format!("{}:{}", authority.host(), authority.port_u16().unwrap_or(80));
    let stream =
        tokio::time::timeout(responder.client_timeout, TcpStream::connect(address)).await??;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    // It ends with the reply's body.
    tokio::spawn(connection);
    let mut reply = sender.send_request(onward.body(Body::empty())?).await?.map(Body::new);
    reply.headers_mut().remove(header::TRANSFER_ENCODING);
    reply.headers_mut().insert(VIA_STANDBY, HeaderValue::from_static("true"));
    reply.extensions_mut().insert(Verbatim);
    Ok(reply)
}

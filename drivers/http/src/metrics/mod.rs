//! Prometheus metrics, worked out at each scrape.
//!
//! Only queues and resources become labels or parts of names, and both are capped.

mod families;
mod own;
mod scope;
mod yunikorn;

use axum::extract::State;
use axum::response::Response;
use families::Families;
use scope::Scope;

use crate::reply::{Content, Responder};

pub(crate) async fn scrape(State(responder): State<Responder>) -> Response {
    responder
        .answer(|cluster| {
            let (scope, mut families) = (Scope::of(cluster), Families::default());
            yunikorn::write(cluster.books, &scope, &mut families);
            own::write(cluster, &scope, &mut families);
            let media_type = "text/plain; version=0.0.4; charset=utf-8";
            Ok(Content { media_type, bytes: families.encode().into_bytes() })
        })
        .await
}

//! Prometheus metrics, worked out at each scrape.
//!
//! Only queues and resources become labels or parts of names, and both are capped.

mod own;
mod scope;
mod text;
mod yunikorn;

use axum::extract::State;
use axum::response::Response;
use scope::Scope;
use text::Text;

use crate::reply::{Content, Desk};

pub(crate) async fn scrape(State(desk): State<Desk>) -> Response {
    desk.answer(|scene| {
        let (scope, mut text) = (Scope::of(scene), Text::default());
        yunikorn::write(scene.books, &scope, &mut text);
        own::write(scene, &scope, &mut text);
        let media_type = "text/plain; version=0.0.4; charset=utf-8";
        Ok(Content { media_type, bytes: text.out.into_bytes() })
    })
    .await
}

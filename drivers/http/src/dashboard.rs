//! The dashboard's files, built into the binary. They hold no data, so they need no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// The styles that the simulator's report shares with the dashboard. They may change at any time.
#[doc(hidden)]
pub const THEME: &str = include_str!("../assets/theme.css");

/// Nothing inline, nothing from elsewhere, and no way for a script to turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        (concat!("/assets/", $name), $kind, include_str!(concat!("../assets/", $name)))
    };
}

/// Each file's path, type and text.
const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("../assets/index.html")),
    ("/assets/theme.css", CSS, THEME),
    asset!("dashboard.css", CSS),
    asset!("icon.svg", "image/svg+xml"),
    asset!("api.js", SCRIPT),
    asset!("apps.js", SCRIPT),
    asset!("asks.js", SCRIPT),
    asset!("choices.js", SCRIPT),
    asset!("details.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("domains.js", SCRIPT),
    asset!("events.js", SCRIPT),
    asset!("heatmap.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("paged.js", SCRIPT),
    asset!("parts.js", SCRIPT),
    asset!("preemptions.js", SCRIPT),
    asset!("queues.js", SCRIPT),
    asset!("shadow.js", SCRIPT),
    asset!("status.js", SCRIPT),
    asset!("units.js", SCRIPT),
];

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, kind, text)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            // After an upgrade, a cached script must not meet a newer one.
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(move || std::future::ready((headers.clone(), text))))
    })
}

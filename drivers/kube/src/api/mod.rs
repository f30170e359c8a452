//! Requests to the API server, as raw JSON, so that only what is needed is ever decoded.

mod fence;
mod list;

mod watch;

use std::path::Path;
use std::time::Duration;

use http::{Method, Request, header};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::fence::Fence;
pub(crate) use self::list::{NODES, PODS, Pages, Route};
pub(crate) use self::watch::{Update, watch};
use crate::failure::Failure;

/// A little above the API server's own limit on an admission webhook.
const ANSWER_WITHIN: Duration = Duration::from_secs(35);
const WRITE_WITHIN: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";

/// A connection to the API server. Every write first passes its fence.
#[derive(Clone)]
pub(crate) struct Api {
    client: Client,
    fence: Fence,
}

impl Api {
    /// Uses the file, or else what `kubectl` would, or else the pod's service account. The fence is
    /// closed.
    pub async fn connect(kubeconfig: Option<&Path>) -> Result<Self, Box<dyn std::error::Error>> {
        // rustls panics if the program was built with two providers and has chosen neither.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let mut config = match kubeconfig {
            None => Config::infer().await?,
            Some(path) => {
                let file = Kubeconfig::read_from(path)?;
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
            }
        };
        // A retry inside the client would slip past the fence.
        config.default_retry = false;
        Ok(Self { client: Client::try_from(config)?, fence: Fence::closed(Duration::ZERO) })
    }

    pub fn behind(&self, fence: Fence) -> Self {
        Self { client: self.client.clone(), fence }
    }

    pub fn may_write(&self) -> bool {
        self.fence.is_open()
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        let body = self.send(request(Method::GET, path, JSON, Vec::new())?).await?;
        serde_json::from_slice(&body).map_err(Failure::unanswered)
    }

    /// A review changes nothing, so it passes no fence.
    pub async fn review(
        &self,
        path: &str,
        review: &serde_json::Value,
    ) -> Result<serde_json::Value, Failure> {
        let body = self.send(request(Method::POST, path, JSON, review.to_string().into())?).await?;
        serde_json::from_slice(&body).map_err(Failure::unanswered)
    }

    pub async fn post(&self, path: &str, body: &impl Serialize) -> Result<(), Failure> {
        self.write(Method::POST, path, JSON, body).await
    }

    pub async fn put(&self, path: &str, body: &impl Serialize) -> Result<(), Failure> {
        self.write(Method::PUT, path, JSON, body).await
    }

    pub async fn patch(&self, path: &str, body: &impl Serialize) -> Result<(), Failure> {
        self.write(Method::PATCH, path, "application/strategic-merge-patch+json", body).await
    }

    /// A custom resource takes no other kind of patch.
    pub async fn merge(&self, path: &str, body: &impl Serialize) -> Result<(), Failure> {
        self.write(Method::PATCH, path, "application/merge-patch+json", body).await
    }

    pub async fn delete(&self, path: &str, options: &impl Serialize) -> Result<(), Failure> {
        self.write(Method::DELETE, path, JSON, options).await
    }

    async fn write(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &impl Serialize,
    ) -> Result<(), Failure> {
        let body = serde_json::to_vec(body).expect("bodies have only strings as keys");
        // The server gives up before another leader can begin, and before this client does.
        let limit = self.fence.time_to_land().ok_or(Failure::Fenced)?.min(WRITE_WITHIN);
        let joint = if path.contains('?') { '&' } else { '?' };
        let request = request(
            method,
            &format!("{path}{joint}timeout={}ms", limit.as_millis()),
            content_type,
            body,
        )?;
        self.send(request).await.map(drop)
    }

    async fn send(&self, request: Request<Vec<u8>>) -> Result<Vec<u8>, Failure> {
        let exchange = async {
            let (head, body) = self.client.send(request.map(Body::from)).await?.into_parts();
            Ok::<_, kube::Error>((head, body.collect_bytes().await?))
        };
        let answer = tokio::time::timeout(ANSWER_WITHIN, exchange).await;
        let (head, body) = answer.map_err(Failure::unanswered)?.map_err(Failure::unanswered)?;
        if head.status.is_success() {
            return Ok(body.into());
        }
        let seconds = head.headers.get(header::RETRY_AFTER);
        let seconds = seconds.and_then(|value| value.to_str().ok()?.parse::<u8>().ok());
        let retry_after = Duration::from_secs(seconds.unwrap_or(0).into());
        Err(Failure::refused(head.status.as_u16(), &body, retry_after))
    }
}

fn request(
    method: Method,
    path: &str,
    content_type: &str,
    body: Vec<u8>,
) -> Result<Request<Vec<u8>>, Failure> {
    let request = Request::builder().method(method).uri(path);
    let request = request.header(header::CONTENT_TYPE, content_type).body(body);
    request.map_err(|error| Failure::refused(400, error.to_string().as_bytes(), Duration::ZERO))
}

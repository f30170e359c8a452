//! Follows one kind of object for ever: a paginated list, then watches, and a new list whenever the
//! server has forgotten where the watch was.

use std::hash::BuildHasher;
use std::pin::pin;
use std::time::Duration;

use foldhash::HashMap;
use futures::AsyncBufReadExt;
use kube::api::WatchParams;
use kube::core::Request;
use longshore_engine::Name;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc::Sender;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::{info, warn};

use super::Api;
use super::list::{Pages, Route};
use crate::failure::Failure;
use crate::pace::backoff;
use crate::watched::{Change, Head, Watched};

/// The server ends each watch after this long, so one that outlasts it has a dead connection.
const WATCH_SECONDS: u32 = 10;
const GRACE: Duration = Duration::from_secs(5);
/// A watch that is too old opens too, and fails on its first line.
const CURRENT_AFTER: Duration = Duration::from_millis(250);
/// A gap of this length ends the backlog with which a watch begins.
const LULL: Duration = Duration::from_millis(5);
const RETRY_MAX: Duration = Duration::from_secs(4);
/// How often it looks for a kind that the cluster does not serve.
const ABSENT_RECHECK: Duration = Duration::from_secs(5);
const FORBIDDEN: u16 = 403;
const NOT_FOUND: u16 = 404;
const GONE: u16 = 410;
/// The most listed objects in one message, which bounds what a full inbox holds.
const BATCH: usize = 500;

#[derive(Debug)]
pub(crate) enum Update<T> {
    Changes(Vec<Change<T>>),
    /// All that the server knows has been delivered, or is on its way through an open watch.
    /// It has the number of the last call to catch up that came before the request.
    Current(u64),
    /// That no longer holds, for this reason.
    Interrupted(String),
}

/// Sends what happens on a route to `inbox`, until the task is dropped.
pub(crate) async fn watch<T: Watched, M>(
    api: Api,
    route: Route,
    inbox: Sender<M>,
    calls: Receiver<u64>,
    wrap: impl Fn(Update<T>) -> M,
) {
    let path = route.paths[0].clone();
    let mut watcher =
        Watcher { api, path, inbox, wrap, calls, call: 0, known: Known::default(), version: None };
    let mut failures = 0;
    loop {
        let (started, before) = (Instant::now(), watcher.version.clone());
        watcher.call = *watcher.calls.borrow_and_update();
        let result = match &before {
            None => watcher.list().await,
            Some(version) => watcher.follow(version).await,
        };
        let has_advanced = watcher.version != before
            || watcher.call != *watcher.calls.borrow()
            || started.elapsed() > RETRY_MAX;
        failures = if has_advanced { 0 } else { failures + 1 };
        let mut pause = backoff(failures, RETRY_MAX).mul_f64(rand::random_range(0.5..1.0));
        match result {
            Ok(()) if has_advanced => continue,
            Ok(()) => {}
            Err(failure) if route.is_optional && watcher.is_absent(&failure) => {
                let next = route.paths.iter().skip_while(|path| **path != watcher.path).nth(1);
                (watcher.path, watcher.version) = (next.unwrap_or(&route.paths[0]).clone(), None);
                if next.is_some() {
                    continue;
                }
                watcher.report_absence(&failure).await;
                pause = ABSENT_RECHECK;
            }
            Err(failure) => {
                warn!(kind = watcher.kind(), error = %failure, "watch interrupted");
                pause = pause.max(failure.retry_after());
                if let Failure::Refused { code, message, .. } = &failure {
                    // The second is what a server says whose storage was restored from a backup.
                    if *code == GONE || message.contains("Too large resource version") {
                        watcher.version = None;
                    }
                }
                watcher.tell(Update::Interrupted(failure.to_string())).await;
            }
        }
        tokio::select! { () = sleep(pause) => {} _ = watcher.calls.changed() => {} }
    }
}

struct Watcher<M, W> {
    api: Api,
    path: String,
    inbox: Sender<M>,
    wrap: W,
    /// Each new number has it ask the server again, and so catch up.
    calls: Receiver<u64>,
    call: u64,
    known: Known,
    /// Where to resume. Without one, a list is needed.
    version: Option<Name>,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl<M, W> Watcher<M, W> {
    fn kind(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    async fn tell<T>(&mut self, update: Update<T>)
    where
        W: Fn(Update<T>) -> M,
    {
        let message = (self.wrap)(update);
        // The receiver goes only when this task is about to be dropped.
        let _ = self.inbox.send(message).await;
    }

    /// An API server that is starting forbids everything, so that says nothing of a kind that was
    /// listed before.
    fn is_absent(&self, failure: &Failure) -> bool {
        failure.code() == Some(NOT_FOUND)
            || (failure.code() == Some(FORBIDDEN) && !self.known.is_whole)
    }

    async fn report_absence<T>(&mut self, failure: &Failure)
    where
        W: Fn(Update<T>) -> M,
    {
        if failure.code() == Some(FORBIDDEN)
            && !std::mem::replace(&mut self.known.was_forbidden, true)
        {
            warn!(path = self.path, error = %failure, "cannot list a kind, so it counts as absent");
        }
        (self.known.lists, self.known.is_whole) = (self.known.lists + 1, false);
        let vanished = self.known.sweep();
        self.tell(Update::Changes(vanished)).await;
        self.tell(Update::Current(self.call)).await;
    }

    async fn list<T: Watched>(&mut self) -> Result<(), Failure>
    where
        W: Fn(Update<T>) -> M,
    {
        let mut pages = Pages::of(&self.path);
        self.known.lists += 1;
        let mut drift = 0;
        while let Some(page) = pages.next(&self.api).await? {
            let mut items = page.into_iter();
            while items.len() > 0 {
                let batch = items.by_ref().take(BATCH);
                let changes = Vec::from_iter(batch.filter_map(|item| self.known.set(item)));
                drift += changes.len();
                self.tell(Update::Changes(changes)).await;
            }
        }
        let vanished = self.known.sweep();
        if std::mem::replace(&mut self.known.is_whole, true) {
            info!(kind = self.kind(), drift = drift + vanished.len(), "relisted");
        }
        self.version = pages.version;
        self.tell(Update::Changes(vanished)).await;
        self.tell(Update::Current(self.call)).await;
        Ok(())
    }

    async fn follow<T: Watched>(&mut self, version: &str) -> Result<(), Failure>
    where
        W: Fn(Update<T>) -> M,
    {
        let params = WatchParams::default().timeout(WATCH_SECONDS);
        let request = Request::new(&self.path).watch(&params, version);
        let opening = self.api.client.request_stream(request.map_err(Failure::unanswered)?);
        let mut deadline = Instant::now() + GRACE;
        let opened = timeout_at(deadline, opening).await.map_err(Failure::unanswered)?;
        let mut stream = pin!(opened.map_err(|error| match error {
            kube::Error::Api(status) => refusal(&status),
            other => Failure::unanswered(other),
        })?);
        let opened = Instant::now();
        deadline = opened + Duration::from_secs(WATCH_SECONDS.into());
        let (mut is_current, mut unread) = (false, Vec::new());
        loop {
            let until = match is_current {
                true => deadline.max(Instant::now()) + GRACE,
                false => (opened + CURRENT_AFTER).max(Instant::now() + LULL),
            };
            let read = tokio::select! {
                read = timeout_at(until, stream.fill_buf()) => read,
                _ = self.calls.changed() => return Ok(()),
            };
            // A busy cluster may never fall silent.
            if !is_current && (read.is_err() || opened.elapsed() > GRACE) {
                is_current = true;
                self.tell(Update::Current(self.call)).await;
                continue;
            }
            let chunk = read.map_err(Failure::unanswered)?.map_err(Failure::unanswered)?;
            let (length, last_break) = (chunk.len(), chunk.iter().rposition(|byte| *byte == b'\n'));
            if length == 0 {
                return Ok(());
            }
            let whole = last_break.map(|position| unread.len() + position + 1);
            unread.extend_from_slice(chunk);
            stream.consume_unpin(length);
            let Some(whole) = whole else { continue };
            let mut changes = Vec::new();
            let result = serde_json::Deserializer::from_slice(&unread[..whole])
                .into_iter()
                .try_for_each(|line| self.take(&line.map_err(Failure::unanswered)?, &mut changes));
            unread.drain(..whole);
            if !changes.is_empty() {
                self.tell(Update::Changes(changes)).await;
            }
            result?;
        }
    }

    fn take<T: Watched>(
        &mut self,
        line: &Line<'_>,
        changes: &mut Vec<Change<T>>,
    ) -> Result<(), Failure> {
        let json = line.object.get();
        self.version = Some(match line.r#type {
            "ERROR" => {
                return Err(refusal(&serde_json::from_str(json).map_err(Failure::unanswered)?));
            }
            "BOOKMARK" => {
                let head: Head = serde_json::from_str(json).map_err(Failure::unanswered)?;
                head.metadata.resource_version
            }
            kind => {
                let object = T::decode(json).map_err(Failure::unanswered)?;
                let version = object.version().into();
                changes.extend(match kind {
                    "DELETED" => self.known.remove(object.key()),
                    _ => self.known.set(object),
                });
                version
            }
        });
        Ok(())
    }
}

fn refusal(status: &kube::core::Status) -> Failure {
    let seconds = status.details.as_ref().map(|details| details.retry_after_seconds.min(255));
    let retry_after = Duration::from_secs(seconds.unwrap_or(0).into());
    Failure::Refused { code: status.code, message: status.message.clone(), retry_after }
}

/// What has been delivered, so that a new list yields only the difference.
#[derive(Default)]
struct Known {
    /// A hash of each object's version, and the last list that had begun when it was seen.
    objects: HashMap<Name, (u64, u32)>,
    lists: u32,
    is_whole: bool,
    was_forbidden: bool,
}

impl Known {
    fn set<T: Watched>(&mut self, object: T) -> Option<Change<T>> {
        let version = self.objects.hasher().hash_one(object.version());
        let before = match object.is_listed() {
            true => self.objects.insert(object.key().clone(), (version, self.lists)),
            false => self.objects.remove(object.key()),
        };
        before.is_none_or(|(known, _)| known != version).then_some(Change::Set(object))
    }

    fn remove<T>(&mut self, key: &Name) -> Option<Change<T>> {
        self.objects.remove_entry(key).map(|(key, _)| Change::Removed(key))
    }

    /// Removes what the last list did not have.
    fn sweep<T>(&mut self) -> Vec<Change<T>> {
        let vanished = self.objects.extract_if(|_, (_, list)| *list != self.lists);
        vanished.map(|(key, _)| Change::Removed(key)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::watched::Object;

    fn object(name: &str, version: &str) -> Object {
        Object { key: name.into(), uid: name.into(), version: version.into(), json: "".into() }
    }

    #[test]
    fn a_new_list_yields_only_what_changed_or_vanished() {
        let mut known = Known::default();
        for name in ["same", "changed", "vanished"] {
            assert!(known.set(object(name, "1")).is_some());
        }
        known.lists += 1;
        assert!(known.set(object("same", "1")).is_none());
        assert!(known.set(object("changed", "2")).is_some());
        assert!(
            matches!(&known.sweep::<Object>()[..], [Change::Removed(key)] if key == "vanished")
        );
    }
}

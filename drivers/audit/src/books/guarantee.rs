//! A queue's guarantee, and how much of what it holds will stay.

use std::time::Duration;

use longshore_engine::{Quota, Resources, Time};

use super::ledger::{Entry, Ledger};

/// How long a plan may wait for approval. What happened since may be unknown to it.
const PLAN_AGE_MAX: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub(crate) struct Guarantee {
    amounts: Quota,
    changed: Option<Time>,
    /// Its minimum run time, the shortest that it has had lately, and when that changed.
    min_run_time: (Duration, Duration, Time),
    /// What it holds in tasks that are being preempted.
    pub leaving: Ledger,
    /// What ended by itself since `window`, and in the window before that.
    ended: [Ledger; 2],
    window: Time,
}

impl Guarantee {
    pub fn set(&mut self, amounts: &Quota, is_new_queue: bool, now: Time) {
        if self.amounts != *amounts {
            (self.amounts, self.changed) = (amounts.clone(), (!is_new_queue).then_some(now));
        }
    }

    pub fn set_min_run_time(&mut self, span: Duration, is_new_queue: bool, now: Time) {
        if span != self.min_run_time.0 {
            self.min_run_time =
                (span, if is_new_queue { span } else { span.min(self.min_run_time(now)) }, now);
        }
    }

    /// The least that any plan which is still open may have known.
    pub fn min_run_time(&self, now: Time) -> Duration {
        let (present, shortest, changed) = self.min_run_time;
        if now.since(changed) > PLAN_AGE_MAX { present } else { shortest }
    }

    pub fn note_end(&mut self, request: &Resources, now: Time) {
        if !self.amounts.is_empty() {
            self.forget_old(now);
            self.ended[0].post(Entry::Charge, request);
        }
    }

    /// What stays of a resource and what is guaranteed, if that is more by any recent count.
    pub fn shortfall(&mut self, resource: &str, held: &Ledger, now: Time) -> Option<(i128, i64)> {
        self.forget_old(now);
        let is_settled = self.changed.is_none_or(|changed| now.since(changed) > PLAN_AGE_MAX);
        let guaranteed = self.amounts.get(resource).filter(|_| is_settled)?;
        let stays = held.get(resource) - self.leaving.get(resource);
        let ended: i128 = self.ended.iter().map(|ended| ended.get(resource)).sum();
        (stays + ended < guaranteed.into()).then_some((stays, guaranteed))
    }

    fn forget_old(&mut self, now: Time) {
        let age = now.since(self.window);
        if age > PLAN_AGE_MAX {
            let [newer, _] = std::mem::take(&mut self.ended);
            if age <= 2 * PLAN_AGE_MAX {
                self.ended[1] = newer;
            }
            self.window = now;
        }
    }
}

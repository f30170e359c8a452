//! The victims that rigid apps make. An elastic gang offers either its surplus members or its
//! whole self, so that no plan counts a task twice.

use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::HashMap;

use super::Victim;
use crate::order::{AppKey, Order};
use crate::state::{Ask, Phase};
use crate::sync::Guard;

#[derive(Default)]
pub(super) struct RigidApps {
    /// Workers fill this in as they meet them.
    met: Mutex<Met>,
    /// The surplus alone was not enough for this search.
    pub takes_elastic_whole: bool,
}

#[derive(Default)]
struct Met {
    apps: HashMap<AppKey, Option<Offer>>,
    has_surplus: bool,
}

struct Offer {
    whole: Arc<Victim>,
    surplus: HashMap<u64, Arc<Victim>>,
}

impl RigidApps {
    /// What goes if this ask does.
    pub fn victim(
        &self,
        order: &Order,
        app: AppKey,
        ask: &Ask,
        guard: &Guard,
    ) -> Option<Arc<Victim>> {
        let list = || {
            let whole = Arc::new(Victim::whole(order, app, guard)?);
            let surplus = ask.app.spec.elastic.then(|| whole.surplus(order, guard));
            Some(Offer { whole, surplus: surplus.unwrap_or_default() })
        };
        let Met { apps, has_surplus } = &mut *self.met();
        let Offer { whole, surplus } = apps.entry(app).or_insert_with(list).as_ref()?;
        *has_surplus |= !surplus.is_empty();
        let victim = if surplus.is_empty() || self.takes_elastic_whole {
            whole
        } else {
            surplus.get(&ask.id)?
        };
        (victim.tasks[0].ask.word.load().phase == Phase::Placed).then(|| Arc::clone(victim))
    }

    /// Whether a gang has offered only its surplus.
    pub fn could_offer_more(&self) -> bool {
        !self.takes_elastic_whole && self.met().has_surplus
    }

    fn met(&self) -> MutexGuard<'_, Met> {
        self.met.lock().expect("another worker panicked")
    }
}

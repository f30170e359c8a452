//! Gangs: which stage each is at, and which placeholders it has and needs.

mod book;
mod losses;
mod placeholders;
mod ranks;
mod stages;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

pub(crate) use book::{Gang, Places, Stage};
use foldhash::HashMap;
pub(crate) use placeholders::exceeds;

use crate::order::{AppKey, Order, Pick};
use crate::state::{App, AskRecord};

#[derive(Default)]
pub(crate) struct Gangs {
    books: HashMap<AppKey, Gang>,
    /// Those that have not started, by app id.
    pub gathering: BTreeMap<u64, AppKey>,
    /// Those with a member that no node takes in its placeholder's stead.
    pub stalled: BTreeSet<AppKey>,
}

impl Gangs {
    /// Does nothing for an app that is no gang.
    pub fn add(&mut self, key: AppKey, app: &App) {
        if let Some(spec) = &app.spec.gang {
            self.books.insert(key, Gang::new(spec));
            self.gathering.insert(app.id, key);
        }
    }

    pub fn remove(&mut self, key: AppKey) {
        if self.books.remove(&key).is_some() && self.books.capacity() > 4 * self.books.len() + 64 {
            self.books.shrink_to_fit();
        }
    }

    #[inline]
    pub fn get(&self, key: AppKey) -> Option<&Gang> {
        self.books.get(&key)
    }

    /// Notes that one of an app's real asks starts.
    #[inline]
    pub fn note_start(&mut self, key: AppKey, ask: &AskRecord) {
        if let Some(gang) = self.books.get_mut(&key) {
            gang.note_start(ask);
        }
    }

    /// Where a gang's placeholders wait in the order.
    pub fn waiting(&self, key: AppKey, order: &Order) -> Option<Pick> {
        order.find(key, self.get(key)?.demand.as_ref()?)
    }

    /// The same for all that have not started.
    pub fn all_waiting(&self, order: &Order) -> impl Iterator<Item = Pick> {
        self.gathering.values().filter_map(|key| self.waiting(*key, order))
    }
}

impl Index<AppKey> for Gangs {
    type Output = Gang;

    fn index(&self, key: AppKey) -> &Gang {
        self.get(key).expect("the app is a gang")
    }
}

impl IndexMut<AppKey> for Gangs {
    fn index_mut(&mut self, key: AppKey) -> &mut Gang {
        self.books.get_mut(&key).expect("the app is a gang")
    }
}

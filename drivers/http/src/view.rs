//! The meeting place of a driver and the server.
//!
//! The driver only appends to an inbox. Whoever holds the books, the keeper thread or a request,
//! empties it. So a request sees all that was fed before it came, and never part of one feeding.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

use longshore_engine::{Engine, Event};

use crate::books::Books;
use crate::cluster::Cluster;
use crate::driver::Driver;

/// How often the keeper empties the inbox.
const KEEPER_PAUSE: Duration = Duration::from_millis(20);
/// A driver that is this many events ahead of the keeper waits for it. About 60 MB.
const BACKLOG_MAX: usize = 1 << 18;

/// A read-only view of an engine, and of the engines that replace it. Clones share one view.
#[derive(Clone)]
pub struct View(Arc<Shared>);

/// The way in for one engine's events. It does nothing once [`View::feed`] has been called again.
#[derive(Clone)]
pub struct Feed {
    view: View,
    generation: u64,
}

struct Shared {
    driver: Arc<dyn Driver>,
    /// Taken before `inbox`.
    books: Mutex<Books>,
    inbox: Mutex<Inbox>,
    room: Condvar,
}

#[derive(Default)]
struct Inbox {
    items: Vec<Item>,
    backlog: usize,
    generation: u64,
    /// A request may have the books. It may call the driver, so the driver must not wait for it.
    is_being_read: bool,
}

enum Item {
    Restart(SystemTime),
    Engine(Arc<Engine>),
    Events(Vec<Event>),
    Round(Duration, u64),
}

impl View {
    /// An empty view. It starts a thread, which ends when the last clone and feed are dropped.
    pub fn new(driver: Arc<dyn Driver>) -> Self {
        let (books, inbox, room) = Default::default();
        let shared = Arc::new(Shared { driver, books, inbox, room });
        let kept = Arc::downgrade(&shared);
        let keep = move || {
            while let Some(shared) = kept.upgrade() {
                drop(shared.catch_up());
                drop(shared);
                thread::sleep(KEEPER_PAUSE);
            }
        };
        thread::Builder::new().name("view".into()).spawn(keep).expect("a thread can be started");
        Self(shared)
    }

    /// Starts over for a new engine, whose clock showed zero at `origin`.
    ///
    /// The last engine is let go, with its nodes and live apps. Counters, history, ended apps and
    /// recent events stay.
    pub fn feed(&self, origin: SystemTime) -> Feed {
        let mut inbox = lock(&self.0.inbox);
        inbox.generation += 1;
        inbox.items.push(Item::Restart(origin));
        Feed { view: self.clone(), generation: inbox.generation }
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.0.driver
    }

    /// Blocks while another thread has the books.
    pub(crate) fn read<R>(&self, read: impl FnOnce(&Cluster<'_>) -> R) -> R {
        let mut books = self.0.catch_up();
        lock(&self.0.inbox).is_being_read = true;
        self.0.room.notify_all();
        books.read_clock();
        read(&Cluster::new(&books, self.driver()))
    }
}

impl Feed {
    /// Lets the view ask the engine for its queues, its counters and why things wait.
    pub fn set_engine(&self, engine: Arc<Engine>) {
        self.post(Item::Engine(engine), 1);
    }

    /// Hands over the engine's next events. No request sees only some of them.
    ///
    /// It never waits for a request or a client. It waits for the view's own thread if that has
    /// fallen 262,144 events behind.
    pub fn events(&self, events: Vec<Event>) {
        let count = events.len();
        if count > 0 {
            self.post(Item::Events(events), count);
        }
    }

    /// Reports how long a round took, and how many asks it placed.
    pub fn round(&self, took: Duration, placed: u64) {
        self.post(Item::Round(took, placed), 1);
    }

    fn post(&self, item: Item, weight: usize) {
        let Shared { inbox, room, .. } = &*self.view.0;
        let is_full = |inbox: &mut Inbox| inbox.backlog >= BACKLOG_MAX && !inbox.is_being_read;
        let mut inbox =
            room.wait_while(lock(inbox), is_full).unwrap_or_else(PoisonError::into_inner);
        if inbox.generation == self.generation {
            inbox.items.push(item);
            inbox.backlog += weight;
        }
    }
}

impl Shared {
    fn catch_up(&self) -> MutexGuard<'_, Books> {
        let mut books = lock(&self.books);
        let items = {
            let mut inbox = lock(&self.inbox);
            (inbox.backlog, inbox.is_being_read) = (0, false);
            std::mem::take(&mut inbox.items)
        };
        self.room.notify_all();
        for item in items {
            match item {
                Item::Restart(origin) => books.restart(origin.into()),
                Item::Engine(engine) => books.engine = Some(engine),
                Item::Events(events) => events.into_iter().for_each(|event| books.apply(event)),
                Item::Round(took, placed) => books.time_round(took, placed),
            }
        }
        books
    }
}

/// A request that panics has changed nothing, and must not take the scheduler with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

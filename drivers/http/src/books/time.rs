use std::time::{Duration, SystemTime};

use longshore_engine::Time;
use serde::{Serialize, Serializer};

/// A time that outlasts one engine's clock, counted from 1970. In JSON it is a number of seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(Time);

impl Moment {
    pub fn after(self, span: Duration) -> Self {
        Self(self.0 + span)
    }

    /// The moment at which a clock that started now shows `time`.
    pub fn at(self, time: Time) -> Self {
        Self(Time::from_nanos(self.nanos().saturating_add(time.as_nanos())))
    }

    pub fn since(self, earlier: Self) -> Duration {
        self.0.since(earlier.0)
    }

    pub fn nanos(self) -> u64 {
        self.0.as_nanos()
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self::default().after(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

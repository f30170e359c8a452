//! One quantity over time, in bounded memory.

use longshore_engine::Time;

/// The most slices into which a run is cut. When time outgrows them, neighbours merge.
pub(super) const SLICES_MAX: u64 = 400;
/// 1/64 s, so that wider slices start on whole seconds.
const NARROWEST_NANOS: u64 = 15_625_000;

/// The narrowest slices, in nanoseconds, of which [`SLICES_MAX`] reach past `end`.
pub(super) fn width_for(end: Time) -> u64 {
    let mut width = NARROWEST_NANOS;
    while end.as_nanos() / width >= SLICES_MAX {
        width *= 2;
    }
    width
}

/// Sums by slice of time.
#[derive(Clone, Debug)]
pub(super) struct Slices {
    width: u64,
    sums: Vec<f64>,
}

impl Default for Slices {
    fn default() -> Self {
        Self { width: NARROWEST_NANOS, sums: Vec::new() }
    }
}

impl Slices {
    pub fn add(&mut self, at: Time, amount: f64) {
        self.reach(at);
        self.sums[(at.as_nanos() / self.width) as usize] += amount;
    }

    /// One sum for each slice that begins before `end`. The last takes what happened at `end`.
    pub fn until(mut self, end: Time) -> Vec<f64> {
        self.reach(end);
        let count = end.as_nanos().div_ceil(self.width) as usize;
        let at_end: f64 = self.sums.drain(count..).sum();
        self.sums.last_mut().into_iter().for_each(|last| *last += at_end);
        self.sums
    }

    fn reach(&mut self, time: Time) {
        while time.as_nanos() / self.width >= SLICES_MAX {
            self.sums = self.sums.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.width *= 2;
        }
        let needed = (time.as_nanos() / self.width) as usize + 1;
        self.sums.resize(needed.max(self.sums.len()), 0.0);
    }
}

/// A level that stays until it is changed. A million nodes' memory overflows 64 bits.
#[derive(Clone, Debug, Default)]
pub(super) struct Track {
    level: i128,
    /// The highest level that lasted, up to `since`.
    peak: i128,
    since: Time,
    /// The integral of `level` over nanoseconds, up to `since`.
    areas: Slices,
}

impl Track {
    pub fn change(&mut self, now: Time, by: i128) {
        self.settle(now);
        self.level += by;
    }

    /// The highest level at the end of any instant.
    pub fn peak(&self) -> u64 {
        self.peak.max(self.level) as u64
    }

    /// The mean level in each slice that begins before `end`.
    pub fn means(mut self, end: Time) -> Vec<f64> {
        self.settle(end);
        let (width, end_nanos) = (width_for(end), end.as_nanos());
        let slices = self.areas.until(end).into_iter().zip(0..);
        slices.map(|(area, place)| area / width.min(end_nanos - place * width) as f64).collect()
    }

    fn settle(&mut self, now: Time) {
        if self.level != 0 && now > self.since {
            self.peak = self.peak.max(self.level);
            self.areas.reach(now);
            let Slices { width, sums } = &mut self.areas;
            let mut from = self.since.as_nanos();
            while from < now.as_nanos() {
                let length = (*width - from % *width).min(now.as_nanos() - from);
                sums[(from / *width) as usize] += self.level as f64 * length as f64;
                from += length;
            }
        }
        self.since = self.since.max(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_holds_the_mean_of_its_levels() {
        let mut track = Track::default();
        track.change(Time::from_secs(1), 8);
        track.change(Time::from_secs(6), -6);
        let means = track.means(Time::from_secs(1001));
        assert_eq!(width_for(Time::from_secs(1001)), 4_000_000_000);
        assert_eq!(means[..3], [6.0, 5.0, 2.0]);
        // The last slice is cut short, which must not lower its mean.
        assert_eq!((means.len(), means[250]), (251, 2.0));
    }

    #[test]
    fn merging_slices_loses_nothing_and_bounds_their_number() {
        let mut counts = Slices::default();
        for power in 0..64 {
            counts.add(Time::from_nanos(1 << power), 1.0);
            assert!(counts.sums.len() as u64 <= SLICES_MAX);
        }
        assert_eq!(counts.until(Time::NEVER).iter().sum::<f64>(), 64.0);
    }

    #[test]
    fn what_happens_at_the_very_end_counts() {
        let mut counts = Slices::default();
        counts.add(Time::from_secs(256), 3.0);
        let sums = counts.until(Time::from_secs(256));
        assert_eq!((sums.len(), sums[255]), (256, 3.0));
    }
}

//! The GPU work that has been asked for lately, and how much of a node it could use.
//!
//! The measure extends the fragmentation of Weng et al., "Beware of Fragmentation" (USENIX ATC
//! 2023). Theirs asks whether one more task could run on a node. This also asks whether the node's
//! processors and memory would last until its GPUs are full.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::NodeView;
use crate::model::{Constraints, DEVICE, GPU_POSITION, Shape};

/// The commonest kinds of ask stand for all. Twice as many pack no better.
const KINDS: usize = 16;

/// The mix is worked out again whenever the asks seen have doubled, and at least this often.
const PERIOD_MAX: u32 = 1024;

/// Rarer kinds are forgotten at the end of a period, so unique shapes cost bounded memory.
const KINDS_REMEMBERED: usize = 256;

/// Losses are counted in hundredths of a GPU. Finer differences are noise, and load decides.
const LOSS_UNIT: f32 = DEVICE as f32 / 100.0;

type ByKind = [f32; KINDS];

/// A shape by value. A shape's id lasts only while some ask has it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    request: Supply<i64>,
    constraints: Option<Arc<Constraints>>,
}

/// The resources that decide whether a GPU can be used.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Supply<T> {
    cpu: T,
    memory: T,
    gpu: T,
}

impl Supply<i64> {
    fn of(inline: &[i64; 4]) -> Self {
        Self { cpu: inline[0], memory: inline[1], gpu: inline[GPU_POSITION] }
    }
}

#[derive(Clone, Copy)]
struct Count {
    asks: u32,
    /// When it was last seen. No two are equal, so the order never depends on hashes.
    latest: u64,
}

/// Counts the GPU asks that are searched for, by kind.
#[derive(Default)]
pub(super) struct Census {
    counts: HashMap<Kind, Count>,
    seen: u64,
}

impl Census {
    /// Counts one ask, and returns a new mix if one is due.
    pub fn count(&mut self, shape: &Shape) -> Option<Mix> {
        let request = Supply::of(shape.request.inline());
        let kind = Kind { request, constraints: shape.constraints.clone() };
        self.seen += 1;
        let count = self.counts.entry(kind).or_insert(Count { asks: 0, latest: 0 });
        *count = Count { asks: count.asks + 1, latest: self.seen };
        let ends_period = self.seen.is_multiple_of(PERIOD_MAX.into());
        if !ends_period && !self.seen.is_power_of_two() {
            return None;
        }
        let mut kinds: Vec<_> = self.counts.drain().collect();
        kinds.sort_unstable_by_key(|(_, count)| Reverse((count.asks, count.latest)));
        let mix = Mix::of(&kinds[..kinds.len().min(KINDS)]);
        if ends_period {
            kinds.truncate(KINDS_REMEMBERED);
            kinds.iter_mut().for_each(|(_, count)| count.asks = count.asks * 3 / 4);
        }
        self.counts.extend(kinds);
        Some(mix)
    }
}

/// The commonest kinds, in columns. The default knows of none, and finds every node as good.
#[derive(Default)]
pub(super) struct Mix {
    requests: Supply<ByKind>,
    /// Each distinct set of constraints, with the share of all asks of the kinds that have it.
    shares: Vec<(Option<Arc<Constraints>>, ByKind)>,
    mean: Supply<f32>,
}

/// What is free on a node. `gpu` counts whole devices only.
struct Free<P> {
    amounts: Supply<i64>,
    /// The idle part of each shared GPU.
    parts: P,
}

impl Mix {
    fn of(kinds: &[(Kind, Count)]) -> Self {
        let all: u32 = kinds.iter().map(|(_, count)| count.asks).sum();
        let mut mix = Self::default();
        for (lane, (Kind { request, constraints }, count)) in kinds.iter().enumerate() {
            let share = count.asks as f32 / all as f32;
            let note = |column: &mut ByKind, mean: &mut f32, amount: i64| {
                column[lane] = amount as f32;
                *mean += share * amount as f32;
            };
            note(&mut mix.requests.cpu, &mut mix.mean.cpu, request.cpu);
            note(&mut mix.requests.memory, &mut mix.mean.memory, request.memory);
            note(&mut mix.requests.gpu, &mut mix.mean.gpu, request.gpu);
            let known = mix.shares.iter().position(|(known, _)| known == constraints);
            let group = known.unwrap_or_else(|| {
                mix.shares.push((constraints.clone(), ByKind::default()));
                mix.shares.len() - 1
            });
            mix.shares[group].1[lane] = share;
        }
        mix
    }

    /// How much less GPU the mix could use on the node with the shape there. That is what the
    /// shape takes, plus what it strands, less what was stranded anyway.
    pub fn loss(&self, view: NodeView<'_>, shape: &Shape) -> u32 {
        let mut shares = ByKind::default();
        for (constraints, group) in &self.shares {
            if Constraints::allow(constraints.as_deref(), view.spec) {
                shares.iter_mut().zip(group).for_each(|(share, more)| *share += more);
            }
        }
        let [capacity, used, request] = [&view.spec.capacity, &view.room.used, &shape.request]
            .map(|resources| Supply::of(resources.inline()));
        let (cpu, memory) = (capacity.cpu - used.cpu, capacity.memory - used.memory);
        let gpu = capacity.gpu - view.room.gpus_occupied();
        let shared = view.room.gpus().idle_parts();
        let parts = shared.clone().map(|(_, idle)| idle);
        let before = self.usable(&shares, Free { amounts: Supply { cpu, memory, gpu }, parts });

        let joins = view.room.gpus().best_shared(request.gpu, capacity.gpu / DEVICE);
        let device = joins.map(|(device, _)| device);
        let (whole, new_part) = match request.gpu {
            1..DEVICE if device.is_some() => (0, None),
            1..DEVICE => (DEVICE, Some(DEVICE - request.gpu)),
            whole => (whole, None),
        };
        let amounts =
            Supply { cpu: cpu - request.cpu, memory: memory - request.memory, gpu: gpu - whole };
        let added = |on: u16| if device == Some(on) { request.gpu } else { 0 };
        let parts = shared.map(|(on, idle)| idle - added(on)).chain(new_part);
        let after = self.usable(&shares, Free { amounts, parts });
        ((before - after) / LOSS_UNIT + 0.5) as u32
    }

    /// The mean of two amounts of GPU: what an ask drawn from the mix could reach, and what the
    /// free processors and memory could keep busy. Both count only the kinds in `shares`.
    #[inline]
    fn usable(&self, shares: &ByKind, free: Free<impl Iterator<Item = i64>>) -> f32 {
        // A node that has shrunk may have less than nothing free.
        let Supply { cpu, memory, gpu } = free.amounts;
        let [cpu, memory, mut idle] = [cpu, memory, gpu].map(|amount| amount.max(0) as f32);
        let requests = &self.requests;
        let mut in_reach = [idle; KINDS];
        for part in free.parts.map(|part| part.max(0) as f32) {
            idle += part;
            for (reach, gpu) in in_reach.iter_mut().zip(requests.gpu) {
                *reach += if part >= gpu { part } else { 0.0 };
            }
        }
        // `min` ignores the NaN of a resource that is neither free nor asked for.
        let busy = idle.min((cpu / self.mean.cpu).min(memory / self.mean.memory) * self.mean.gpu);
        let by_kind: ByKind = std::array::from_fn(|lane| {
            let fits = (cpu >= requests.cpu[lane])
                & (memory >= requests.memory[lane])
                & (in_reach[lane] >= requests.gpu[lane]);
            shares[lane] * (busy + if fits { in_reach[lane] } else { 0.0 })
        });
        by_kind.iter().sum::<f32>() / 2.0
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::model::Resources;

    fn shape(gpu: i64, memory: i64) -> Shape {
        let request = Resources::new().with(Resources::GPU, gpu).with(Resources::MEMORY, memory);
        Shape { id: 0, request, constraints: None, hooks: None }
    }

    #[test]
    fn the_mix_follows_a_change_of_workload() {
        let mut census = Census::default();
        let mut mix_after =
            |asks, gpu| (0..asks).filter_map(|_| census.count(&shape(gpu, 0))).last().unwrap();
        assert_eq!(mix_after(100 * PERIOD_MAX, 1000).mean.gpu, 1000.0);
        assert!(mix_after(10 * PERIOD_MAX, 100).mean.gpu < 200.0);
    }

    #[test]
    fn unique_shapes_take_bounded_memory() {
        let mut census = Census::default();
        for memory in 0..10 * i64::from(PERIOD_MAX) {
            census.count(&shape(1000, memory));
            assert!(census.counts.len() <= KINDS_REMEMBERED + PERIOD_MAX as usize);
        }
    }
}

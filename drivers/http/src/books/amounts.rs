use std::collections::BTreeMap;

use longshore_engine::{Name, Resources};

const COMMON: [&str; 4] = [Resources::CPU, Resources::MEMORY, Resources::GPU, Resources::PODS];

/// A running sum of resources. Nothing limits what may be pending, so it is wider than an amount.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sum {
    common: [i128; 4],
    /// Without zeros, so that a name that is no longer used takes no memory.
    others: BTreeMap<Name, i128>,
}

impl Sum {
    pub fn add(&mut self, amounts: &Resources) {
        self.add_times(amounts, 1);
    }

    pub fn take(&mut self, amounts: &Resources) {
        self.add_times(amounts, -1);
    }

    pub fn add_times(&mut self, amounts: &Resources, times: i64) {
        for (name, amount) in amounts.iter() {
            self.change(name, i128::from(amount) * i128::from(times));
        }
    }

    pub fn add_sum(&mut self, other: &Self) {
        self.common.iter_mut().zip(other.common).for_each(|(mine, theirs)| *mine += theirs);
        other.others.iter().for_each(|(name, amount)| self.change(name, *amount));
    }

    /// Keeps the larger amount of each resource.
    pub fn raise_to(&mut self, other: &Self) {
        for (mine, theirs) in self.common.iter_mut().zip(other.common) {
            *mine = theirs.max(*mine);
        }
        for (name, theirs) in &other.others {
            let mine = self.others.entry(name.clone()).or_default();
            *mine = *theirs.max(mine);
        }
    }

    pub fn get(&self, name: &str) -> i64 {
        narrow(match position(name) {
            Some(position) => self.common[position],
            None => self.others.get(name).copied().unwrap_or(0),
        })
    }

    pub fn resources(&self) -> Resources {
        let others = self.others.iter().map(|(name, amount)| (name.as_str(), *amount));
        let all = COMMON.into_iter().zip(self.common).chain(others);
        all.map(|(name, amount)| (name, narrow(amount))).collect()
    }

    fn change(&mut self, name: &str, by: i128) {
        if let Some(position) = position(name) {
            self.common[position] += by;
            return;
        }
        let amount = self.others.entry(name.into()).or_default();
        *amount += by;
        if *amount == 0 {
            self.others.remove(name);
        }
    }
}

fn position(name: &str) -> Option<usize> {
    COMMON.iter().position(|common| *common == name)
}

fn narrow(amount: i128) -> i64 {
    amount.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_past_the_largest_amount_is_exact_again_once_it_shrinks() {
        let huge = Resources::new().with("memory", 1 << 53).with("fpga", 1 << 53);
        let mut sum = Sum::default();
        sum.add_times(&huge, 2000);
        assert_eq!(sum.get("memory"), i64::MAX);
        sum.add_times(&huge, -1999);
        assert_eq!(sum.resources(), huge);
        sum.take(&huge);
        assert!(sum.resources().is_zero() && sum.others.is_empty());
    }
}

//! The fewest instances with which one layout and tuning passes.
//!
//! It rests on one assumption: a design that passes still does with an instance more.

use crate::Result;

/// Where consumers depend on one another, so many ways to save an instance are tried in full.
const MOST_ALTERNATIVES: usize = 60;

pub(super) struct Sizing<'a> {
    /// For each consumer, the count that utilisation alone demands.
    pub least: &'a [u32],
    /// The instances that one more of its count adds.
    pub weights: &'a [u64],
    /// Counts to start from, the most promising first. None is below `least`.
    pub starts: &'a [Vec<u32>],
    /// An answer must have fewer instances than this.
    pub to_beat: u64,
}

type Test<'a> = &'a mut dyn FnMut(&[u32]) -> Result<bool>;

impl Sizing<'_> {
    pub fn solve(&self, passes: Test<'_>) -> Result<Option<Vec<u32>>> {
        if self.total(self.least) >= self.to_beat {
            return Ok(None);
        }
        if passes(self.least)? {
            return Ok(Some(self.least.to_vec()));
        }
        let Some(ample) =
            first_passing(self.starts.iter().map(|start| self.capped(start)), passes)?
        else {
            return Ok(None);
        };
        // What each needs while the others have plenty is a floor, and often the answer.
        let alone = |index| fewest(&ample, index, self.least[index], passes);
        let floor = (0..ample.len()).map(alone).collect::<Result<Vec<_>>>()?;
        if self.total(&floor) >= self.to_beat {
            return Ok(None);
        }
        let mut best =
            if passes(&floor)? { floor.clone() } else { descend(ample, &floor, passes)? };
        while let Some(cheaper) = first_passing(self.just_below(self.total(&best), &floor), passes)?
        {
            best = descend(cheaper, &floor, passes)?;
        }
        Ok(Some(best).filter(|best| self.total(best) < self.to_beat))
    }

    fn total(&self, counts: &[u32]) -> u64 {
        counts.iter().zip(self.weights).map(|(&count, weight)| u64::from(count) * weight).sum()
    }

    /// No answer has a count so high that it alone would reach `to_beat`.
    fn capped(&self, counts: &[u32]) -> Vec<u32> {
        let spare = self.to_beat - 1 - self.total(self.least);
        let cap =
            |index: usize| u64::from(self.least[index]).saturating_add(spare / self.weights[index]);
        (0..counts.len()).map(|index| cap(index).min(counts[index].into()) as u32).collect()
    }

    /// Counts from `floor` up that come as close under `total` as they can, up to a limit. If none
    /// of them passes, nothing cheaper does.
    fn just_below(&self, total: u64, floor: &[u32]) -> Vec<Vec<u32>> {
        let mut found = Vec::new();
        if let Some(spare) = total.checked_sub(self.total(floor) + 1) {
            let free: Vec<usize> = (0..floor.len())
                .filter(|&it| self.starts.iter().any(|start| start[it] > self.least[it]))
                .collect();
            self.spread(
                spare,
                &free[..free.len().min(MOST_ALTERNATIVES)],
                floor.to_vec(),
                &mut found,
            );
        }
        found
    }

    fn spread(&self, spare: u64, indices: &[usize], counts: Vec<u32>, found: &mut Vec<Vec<u32>>) {
        let Some((&index, rest)) = indices.split_first() else { return found.push(counts) };
        let most = spare / self.weights[index];
        for extra in if rest.is_empty() { most } else { 0 }..=most {
            if found.len() == MOST_ALTERNATIVES {
                return;
            }
            let mut counts = counts.clone();
            counts[index] += extra as u32;
            self.spread(spare - extra * self.weights[index], rest, counts, found);
        }
    }
}

fn first_passing(
    options: impl IntoIterator<Item = Vec<u32>>,
    passes: Test<'_>,
) -> Result<Option<Vec<u32>>> {
    for counts in options {
        if passes(&counts)? {
            return Ok(Some(counts));
        }
    }
    Ok(None)
}

/// Lowers each count in turn as far as it will go.
fn descend(mut counts: Vec<u32>, floor: &[u32], passes: Test<'_>) -> Result<Vec<u32>> {
    for index in 0..counts.len() {
        counts[index] = fewest(&counts, index, floor[index], passes)?;
    }
    Ok(counts)
}

/// The lowest that one of `passing` can go. The answer is usually near `least`, so the steps start small.
fn fewest(passing: &[u32], index: usize, least: u32, passes: Test<'_>) -> Result<u32> {
    let (mut counts, mut low, mut high) = (passing.to_vec(), least, passing[index]);
    while low < high {
        counts[index] = low + (low - least).saturating_sub(1).min((high - low) / 2);
        if passes(&counts)? {
            high = counts[index];
        } else {
            low = counts[index] + 1;
        }
    }
    Ok(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn consumers_that_share_one_budget_get_the_exhaustive_optimum() {
        let weights = [1, 2, 1];
        for (demands, budget) in
            [([3.0, 8.0, 1.0], 4.0), ([9.0, 2.0, 5.0], 5.5), ([1.0, 1.0, 7.0], 2.2)]
        {
            let holds = |counts: &[u32]| {
                demands.iter().zip(counts).map(|(demand, &n)| demand / f64::from(n)).sum::<f64>()
                    <= budget
            };
            let sizing = Sizing {
                least: &[1; 3],
                weights: &weights,
                starts: &[vec![20; 3]],
                to_beat: u64::MAX,
            };
            let all = (0..8000).map(|n| [1 + n % 20, 1 + n / 20 % 20, 1 + n / 400]);
            let optimum =
                all.filter(|counts| holds(counts)).map(|counts| sizing.total(&counts)).min();
            let found = sizing.solve(&mut |counts| Ok(holds(counts))).unwrap().unwrap();
            assert!(holds(&found));
            assert_eq!(Some(sizing.total(&found)), optimum, "{demands:?}: {found:?}");
        }
    }
}

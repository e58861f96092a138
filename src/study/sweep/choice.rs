//! The best design and the best value of the knob, for each combination of the other axes.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::grid::Grid;
use super::result::{Choice, Point, Winner};
use crate::scenario::{Scenario, key_path};
use crate::study::verdict::Rival;

/// Each is compared with each, so a larger field is compared in heats.
const HEAT: usize = 64;
const MOST_REASONS: usize = 4;

/// How reasons refer to a design at a point: `hashed, buckets = 8`.
pub(super) fn name(grid: &Grid, point: usize, design: &str, is_only_design: bool) -> String {
    let setting = grid
        .knob
        .and_then(|knob| grid.values(point).nth(knob))
        .filter(|_| grid.knob_reaches(design));
    let Some((key, value)) = setting else { return design.to_owned() };
    let key = key_path::split(key).ok().and_then(|mut keys| keys.pop()).unwrap_or_default();
    let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if is_only_design { format!("{key} = {value}") } else { format!("{design}, {key} = {value}") }
}

/// `rivals` holds those of each of `points`, in the order of its designs.
pub(super) fn choose(
    grid: &Grid,
    scenario: &Scenario,
    points: &[Point],
    rivals: &[Vec<Rival>],
) -> Vec<Choice> {
    let mut rows = IndexMap::<Vec<usize>, Vec<usize>>::new();
    for (index, point) in points.iter().enumerate() {
        let mut others = point.coordinates.clone();
        grid.knob.inspect(|&knob| others[knob] = 0);
        rows.entry(others).or_default().push(index);
    }
    rows.sort_unstable_keys();
    let rows: Vec<_> = rows.into_values().collect();
    rows.par_iter().map(|row| choose_in(row, grid, scenario, points, rivals)).collect()
}

fn choose_in(
    row: &[usize],
    grid: &Grid,
    scenario: &Scenario,
    points: &[Point],
    rivals: &[Vec<Rival>],
) -> Choice {
    let knob = grid.knob.map(|knob| &grid.axes[knob]);
    let mut field = Vec::new();
    for &point in row {
        for (design, rival) in points[point].designs.iter().zip(&rivals[point]) {
            let knob = knob.filter(|_| grid.knob_reaches(&design.name));
            // A design that the knob leaves alone is the same at every value.
            if knob.is_some() || point == row[0] {
                let value = knob.map(|axis| points[point].set[&axis.key].clone());
                field.push((Winner { design: design.name.clone(), value, point }, rival));
            }
        }
    }
    let (winners, mut reasons) = tournament(scenario, field);
    reasons.truncate(MOST_REASONS);
    let mut set = points[row[0]].set.clone();
    knob.inspect(|axis| _ = set.shift_remove(&axis.key));
    Choice {
        set,
        winners,
        complete: row.len() == knob.map_or(1, |axis| axis.values.len()),
        reasons,
    }
}

fn tournament(scenario: &Scenario, mut field: Vec<(Winner, &Rival)>) -> (Vec<Winner>, Vec<String>) {
    loop {
        let (mut survivors, mut reasons) = (Vec::new(), Vec::new());
        let heats = field.len().div_ceil(HEAT);
        // Neighbours on an axis often tie, so each heat is drawn from all along it.
        for first in 0..heats {
            let places: Vec<_> = (first..field.len()).step_by(heats).collect();
            let heat: Vec<_> = places.iter().map(|&place| field[place].1).collect();
            let best;
            (best, reasons) = Rival::best(scenario, &heat);
            survivors.extend(best.into_iter().map(|index| places[index]));
        }
        survivors.sort_unstable();
        let is_settled = heats == 1 || survivors.len() == field.len();
        field = survivors.into_iter().map(|place| field[place].clone()).collect();
        if is_settled {
            return (field.into_iter().map(|(winner, _)| winner).collect(), reasons);
        }
    }
}

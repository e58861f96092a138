//! What the unit tests of several modules share.

use proptest::test_runner::{Config, RngSeed};

/// A property test that tries the same cases on every run, and writes no file when one fails.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The first Markdown table after `marker` in `page`: each name in backticks in the first column,
/// with the last cell of its row.
pub(crate) fn documented<'a>(page: &'a str, marker: &str) -> Vec<(&'a str, &'a str)> {
    let (_, rest) = page.split_once(marker).unwrap_or_else(|| panic!("no {marker:?} in the page"));
    let lines = rest.lines().skip_while(|line| !line.starts_with("| ---"));
    let rows = lines.take_while(|line| line.starts_with('|')).flat_map(|row| {
        let cells: Vec<_> = row.trim_matches('|').split('|').map(str::trim).collect();
        let last = cells[cells.len() - 1];
        cells[0].split('`').skip(1).step_by(2).map(move |name| (name, last))
    });
    rows.collect()
}

/// Fails unless the table after `marker` in `page` lists exactly the `declared` names.
#[track_caller]
pub(crate) fn assert_documented(page: &str, marker: &str, declared: &[&str]) {
    let listed: Vec<_> = documented(page, marker).into_iter().map(|(name, _)| name).collect();
    let missing: Vec<_> = declared.iter().filter(|name| !listed.contains(name)).collect();
    let unknown: Vec<_> = listed.iter().filter(|name| !declared.contains(name)).collect();
    assert!(missing.is_empty(), "the table after {marker:?} needs a row for {missing:?}");
    assert!(unknown.is_empty(), "the table after {marker:?} lists {unknown:?}, not declared");
}

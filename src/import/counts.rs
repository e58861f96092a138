//! A metrics export as a rate in steps: CloudWatch's JSON, Prometheus's range queries, Grafana's CSV.

use std::path::Path;

use serde_json::Value as Json;

use crate::engine::{SimTime, Span};
use crate::format::listed;
use crate::order::Order;
use crate::scenario::{CountsAre, CountsSource, RateStep, TraceSource, read_text};
use crate::text::visible;
use crate::workload::{Table, instant};
use crate::{Error, Result};

const MOST_ROWS: usize = 1_000_000;
/// A trace is told from counts by its first rows.
const TELLING_ROWS: usize = 200;

pub(crate) struct Counts {
    /// From the start of the run. The last is silence.
    pub steps: Vec<RateStep>,
    pub are: CountsAre,
    /// The series that was chosen, if there were several.
    pub series: Option<String>,
    pub messages: f64,
    pub seconds: f64,
    pub period_seconds: f64,
    /// Time for which the file has no value, and which is played as silence.
    pub missing_seconds: f64,
    /// How often a counter began again.
    pub resets: usize,
}

/// Values at seconds since any origin, in any order.
struct Series {
    points: Vec<(f64, f64)>,
    /// What the file says that they are.
    are: Option<CountsAre>,
}

/// Refuses a metric whose name says that it is a level, such as `QueueSize`, unless the user says what it is.
fn check_is_traffic(name: Option<&str>, source: &CountsSource) -> Result<()> {
    const LEVELS: [&str; 8] = [
        "size",
        "depth",
        "pending",
        "inflight",
        "consumercount",
        "producercount",
        "messagecount",
        "usage",
    ];
    let Some(name) = name.filter(|_| source.counts_are.is_none()) else { return Ok(()) };
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    if !LEVELS.iter().any(|level| letters.to_lowercase().ends_with(level)) {
        return Ok(());
    }
    Err(Error::bad_input(format!("`{}` is a level, and no count of arriving messages", visible(name)))
        .help("export Classic's EnqueueCount or Artemis's MessagesAdded; or, if it is one, say so with --counts-are"))
}

impl Counts {
    pub fn read(source: &CountsSource) -> Result<Self> {
        let in_file = |error: Error| error.context(source.path.display());
        let (series, name) = match json(&source.path)? {
            Some(json) => from_json(&json, source).map_err(in_file)?,
            None => from_table(source)?,
        };
        let are = source.counts_are.or(series.are).ok_or_else(|| {
            in_file(Error::bad_input("it does not say whether it holds counts, rates or a counter")).help(
                "give `init` --counts-are, or the producer `counts_are`: \"counts\" for the messages in \
                 each row, \"rates\" for messages a second, \"counter\" for a running total",
            )
        })?;
        Self::of(series.points, are, name).map_err(in_file)
    }

    /// Whether a file that was given as a trace is a metrics export: JSON, or nothing but figures
    /// at the even pace of a monitor.
    pub fn recognises(trace: &TraceSource) -> bool {
        let Ok(table) = Table::read(trace, TELLING_ROWS) else {
            return json(&trace.path).is_ok_and(|json| json.is_some());
        };
        // A spreadsheet's dates are days since 1900, and read as seconds they all fall in half a day.
        let is_serial = |&time: &i64| (30_000.0..60_000.0).contains(&(time as f64 / 1e9));
        let are_days = !table.is_dated && table.times.iter().all(is_serial);
        let seconds = |&time: &i64| match time as f64 / 1e9 {
            days if are_days
                && table.times[table.times.len() - 1].abs_diff(table.times[0]) < 30_000_000_000 =>
            {
                (days * 86_400.0).round()
            }
            seconds => seconds,
        };
        let mut times: Vec<_> = table.times.iter().map(seconds).collect();
        times.order_by(f64::total_cmp);
        let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let period = median(&gaps);
        let is_even =
            |gap: &f64| *gap > 0.0 && (gap / period - (gap / period).round()).abs() < 0.01;
        let has_figures = |column| {
            table
                .readings(column)
                .is_ok_and(|all| all.iter().flatten().all(|it| unit(it.unit).is_some()))
        };
        gaps.len() >= 2
            && (period >= 10.0 || period >= 1.0 && table.is_dated && times.len() >= 10)
            && gaps.iter().all(is_even)
            && (0..table.headings().count()).all(has_figures)
    }

    fn of(mut points: Vec<(f64, f64)>, are: CountsAre, series: Option<String>) -> Result<Self> {
        points.order_by(|one, other| one.0.total_cmp(&other.0));
        let gaps: Vec<_> = points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        if gaps.is_empty() {
            return Err(Error::bad_input(
                "it takes two values to tell the period, and it has fewer",
            ));
        } else if gaps.iter().any(|&gap| gap < 1e-3) {
            return Err(Error::bad_input("two of its values have the same time")
                .help("export one series, with times in UTC and to the second"));
        } else if let Some((_, value)) = points.iter().find(|(_, value)| *value < 0.0) {
            return Err(Error::bad_input(format!("{value} is no number of messages")));
        }
        let (start, period_seconds) = (points[0].0, median(&gaps));
        let (mut spans, mut resets) = (Vec::new(), 0);
        for (index, &(time, value)) in points.iter().enumerate() {
            let gap = gaps.get(index).copied();
            let seconds = gap.filter(|&gap| gap < 1.5 * period_seconds).unwrap_or(period_seconds);
            match (are, gap) {
                (CountsAre::Counts, _) => spans.push((time - start, seconds, value / seconds)),
                (CountsAre::Rates, _) => spans.push((time - start, seconds, value)),
                (CountsAre::Counter, Some(gap)) => {
                    // After a restart, all that it has counted is new.
                    let next = points[index + 1].1;
                    resets += usize::from(next < value);
                    spans.push((
                        time - start,
                        gap,
                        if next < value { next } else { next - value } / gap,
                    ));
                }
                (CountsAre::Counter, None) => {}
            }
        }
        let seconds = spans.last().map_or(0.0, |(from, seconds, _)| from + seconds);
        let messages: f64 = spans.iter().map(|(_, seconds, rate)| seconds * rate).sum();
        if messages == 0.0 {
            return Err(Error::bad_input("it counts no message"));
        } else if seconds > 3e9 || spans.iter().any(|&(.., rate)| rate > 1e9) {
            return Err(Error::bad_input(
                "it is over the limits of 100 years and 10^9 messages a second",
            ));
        }
        let missing_seconds = seconds - spans.iter().map(|(_, seconds, _)| seconds).sum::<f64>();
        Ok(Self {
            steps: steps(&spans),
            are,
            series,
            messages,
            seconds,
            period_seconds,
            missing_seconds,
            resets,
        })
    }

    pub fn peak_per_second(&self) -> f64 {
        self.steps.iter().map(|step| step.per_second).fold(0.0, f64::max)
    }
}

/// `spans` are a start, a length and a rate.
fn steps(spans: &[(f64, f64, f64)]) -> Vec<RateStep> {
    let mut steps: Vec<RateStep> = Vec::new();
    for &(from, seconds, rate) in spans {
        for (seconds, per_second) in [(from, rate), (from + seconds, 0.0)] {
            let at = SimTime::START + Span::from_nanos((seconds * 1e3).round() as u64 * 1_000_000);
            steps.pop_if(|last| last.at >= at);
            steps.push(RateStep { at, per_second });
        }
    }
    steps
}

/// The lower one, as a missing row makes a gap longer and nothing makes it shorter.
fn median(gaps: &[f64]) -> f64 {
    let mut gaps = gaps.to_vec();
    gaps.order_by(f64::total_cmp);
    gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

/// `None` if it is not meant as JSON.
fn json(path: &Path) -> Result<Option<Json>> {
    let Some(text) = read_text(path).ok().filter(|text| text.trim_start().starts_with('{')) else {
        return Ok(None);
    };
    serde_json::from_str(&text).map(Some).map_err(|fault| {
        let cause = if fault.is_eof() { "it is cut short" } else { "it is not valid JSON" };
        Error::bad_input(format!("{}: {cause}: {fault}", path.display()))
    })
}

/// The index of the only series, or of the one that has `wanted` among its names, and then that name.
fn choose(names: &[Vec<&str>], wanted: Option<&str>) -> Result<(usize, Option<String>)> {
    let is_wanted =
        |index: &usize| names.len() == 1 || wanted.is_some_and(|it| names[*index].contains(&it));
    match (0..names.len()).filter(is_wanted).collect::<Vec<_>>()[..] {
        [index] => Ok((index, wanted.filter(|_| names.len() > 1).map(str::to_owned))),
        _ if names.is_empty() => {
            Err(Error::bad_input("it holds no series: the query found nothing"))
        }
        _ => {
            let all = listed(names.iter().map(|it| format!("`{}`", visible(&it.join(" ")))), 6);
            Err(Error::bad_input(format!("it holds several series: {all}")).help(
                "name one by a heading or label that it alone has, with `init --destination` or the producer's `series`",
            ))
        }
    }
}

fn from_json(json: &Json, source: &CountsSource) -> Result<(Series, Option<String>)> {
    let wanted = source.series.as_deref();
    if let Some(points) = json["Datapoints"].as_array() {
        check_is_traffic(json["Label"].as_str(), source)?;
        Ok((cloudwatch_statistics(points, source.counts_are)?, None))
    } else if let Some(results) = json["MetricDataResults"].as_array() {
        let names = results
            .iter()
            .map(|it| [&it["Id"], &it["Label"]].into_iter().filter_map(Json::as_str).collect());
        let (index, name) = choose(&Vec::from_iter(names), wanted)?;
        check_is_traffic(results[index]["Label"].as_str(), source)?;
        Ok((cloudwatch_data(&results[index])?, name))
    } else if let Some(results) =
        json["data"]["result"].as_array().filter(|_| json["data"]["resultType"] == "matrix")
    {
        let labels = results
            .iter()
            .map(|it| it["metric"].as_object().into_iter().flat_map(|it| it.values()));
        let names: Vec<_> =
            labels.map(|values| values.filter_map(Json::as_str).collect()).collect();
        let (index, name) = choose(&names, wanted)?;
        check_is_traffic(results[index]["metric"]["__name__"].as_str(), source)?;
        Ok((prometheus(&results[index])?, name))
    } else if let Some(reason) = json["error"].as_str() {
        Err(Error::bad_input(format!("the query failed: {}", visible(reason))))
    } else {
        Err(Error::bad_input("it is JSON, but no metrics export that is known").help(
            "save the reply of CloudWatch's get-metric-statistics or get-metric-data, or of Prometheus's query_range",
        ))
    }
}

fn point(time: &Json, value: &Json) -> Result<(f64, f64)> {
    let seconds = time.as_f64().or_else(|| Some(instant(time.as_str()?)? as f64 / 1e9));
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    seconds
        .zip(number)
        .ok_or_else(|| Error::bad_input(format!("{time} and {value} are not a time and a number")))
}

fn cloudwatch_statistics(points: &[Json], are: Option<CountsAre>) -> Result<Series> {
    let has = |statistic: &&str| points.iter().all(|it| it.get(statistic).is_some());
    let statistic = ["Sum", "Maximum", "Average"].into_iter().find(has);
    let statistic = statistic.filter(|&it| it == "Sum" || are.is_some()).ok_or_else(|| {
        Error::bad_input("its datapoints have no `Sum`, which is the number of messages")
            .help("export it with --statistics Sum")
    })?;
    let is_rate = points.iter().any(|it| it["Unit"] == "Count/Second");
    let points = points.iter().map(|it| point(&it["Timestamp"], &it[statistic]));
    Ok(Series {
        points: points.collect::<Result<_>>()?,
        are: (!is_rate).then_some(CountsAre::Counts),
    })
}

fn cloudwatch_data(result: &Json) -> Result<Series> {
    let [times, values] =
        ["Timestamps", "Values"].map(|key| result[key].as_array().map_or(&[][..], Vec::as_slice));
    if times.len() != values.len() {
        return Err(Error::bad_input("it has not as many `Values` as `Timestamps`"));
    }
    let points = times.iter().zip(values).map(|(time, value)| point(time, value));
    // Amazon MQ counts these anew each minute.
    let is_count = result["Label"].as_str().is_some_and(|it| it.ends_with("EnqueueCount"));
    Ok(Series {
        points: points.collect::<Result<_>>()?,
        are: is_count.then_some(CountsAre::Counts),
    })
}

fn prometheus(result: &Json) -> Result<Series> {
    let points = result["values"].as_array().into_iter().flatten().map(|it| point(&it[0], &it[1]));
    let mut points = points.collect::<Result<Vec<_>>>()?;
    points.retain(|(_, value)| value.is_finite());
    // `rate` and `increase` drop the metric's name, and a recording rule has colons in its own.
    let is_raw = result["metric"]["__name__"].as_str().is_some_and(|name| !name.contains(':'));
    let are = (is_raw && could_be_counter(&points)).then_some(CountsAre::Counter);
    Ok(Series { points, are })
}

/// A counter falls only at a restart, and then to a small part of what it was.
fn could_be_counter(points: &[(f64, f64)]) -> bool {
    let falls: Vec<_> = points.windows(2).filter(|pair| pair[1].1 < pair[0].1).collect();
    falls.len() <= 1.max(points.len() / 10) || falls.iter().all(|pair| pair[1].1 < pair[0].1 / 10.0)
}

fn from_table(source: &CountsSource) -> Result<(Series, Option<String>)> {
    let in_file = |error: Error| error.context(source.path.display());
    let table =
        Table::read(&TraceSource::plain(source.path.clone(), source.format), MOST_ROWS + 1)?;
    if table.times.len() > MOST_ROWS {
        return Err(in_file(Error::bad_input(format!("it is over the limit of {MOST_ROWS} rows"))));
    }
    let names: Vec<_> = table.headings().map(|heading| vec![heading]).collect();
    let (column, name) = choose(&names, source.series.as_deref()).map_err(in_file)?;
    check_is_traffic(Some(names[column][0]), source).map_err(in_file)?;
    let (mut points, mut are) = (Vec::new(), None);
    for (&time, reading) in table.times.iter().zip(table.readings(column)?) {
        let Some(reading) = reading else { continue };
        let (factor, is_rate) = unit(reading.unit).ok_or_else(|| {
            let (line, unit) = (reading.line, visible(reading.unit));
            in_file(Error::bad_input(format!("line {line}: `{unit}` is no unit of messages")))
                .help("in Grafana, turn `Formatted data` off before the download")
        })?;
        are = are.or(is_rate.then_some(CountsAre::Rates));
        points.push((time as f64 / 1e9, reading.number * factor));
    }
    points.order_by(|one, other| one.0.total_cmp(&other.0));
    if !table.is_dated && points.windows(2).any(|pair| pair[1].0 - pair[0].0 < 0.5) {
        return Err(in_file(Error::bad_input("read as seconds, its times are too close for a monitor's"))
            .help("for a spreadsheet's dates, set `time_unit = \"days\"` (with `init`, --trace-key time_unit=days)"));
    }
    // The brokers' own figure of this name is a counter, and a monitor's is for each period.
    let is_count = ["count", "enqueuecount"].contains(&&*names[column][0].to_lowercase());
    let are = are.or((is_count && !could_be_counter(&points)).then_some(CountsAre::Counts));
    Ok((Series { points, are }, name))
}

/// What Grafana writes after a number, such as `K` or `K msg/s`: its factor, and whether it makes a rate.
fn unit(text: &str) -> Option<(f64, bool)> {
    let scales = [("Mil", 1e6), ("Bil", 1e9), ("K", 1e3), ("k", 1e3), ("M", 1e6)];
    let scaled = |(prefix, factor): (&str, f64)| {
        let rest = text.strip_prefix(prefix).filter(|it| it.is_empty() || it.starts_with(' '))?;
        Some((rest.trim(), factor))
    };
    let (rest, factor) = scales.into_iter().find_map(scaled).unwrap_or((text, 1.0));
    let (noun, per) = rest.split_once('/').unwrap_or((rest, ""));
    let nouns = ["", "c", "msg", "msgs", "messages", "ops", "req", "evt", "rec", "wr"];
    match (nouns.contains(&noun), per) {
        (true, "") => Some((factor, false)),
        (true, "s" | "sec") => Some((factor, true)),
        (true, "m" | "min") => Some((factor / 60.0, true)),
        _ => None,
    }
}

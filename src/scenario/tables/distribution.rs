//! Distributions of times and of sizes.

use crate::Result;
use crate::scenario::field::{Field, Fields};
use crate::scenario::{Distribution, Quantity, Service, keys};

/// How many standard deviations the 99th percentile of a normal distribution is above its mean.
const Z_99: f64 = 2.326_347_874_040_841;

pub(super) fn service(field: Field) -> Result<Service> {
    if field.node.as_table().is_none() {
        return Ok(Service::Drawn(Distribution::Constant(field.figure(Quantity::Duration)?)));
    }
    let fields = field.fields(&keys::TIMES)?;
    match fields.required_rival()? {
        form if form.key == "from" => Ok(Service::From(form.name()?.to_owned())),
        _ => drawn(fields, |time| time.figure(Quantity::Duration)).map(Service::Drawn),
    }
}

pub(super) fn size(field: Field) -> Result<Distribution> {
    let read = |size: Field| Ok(super::small_size(size)? as f64);
    match field.node.as_table() {
        Some(_) => drawn(field.fields(&keys::SIZES)?, read),
        None => read(field).map(Distribution::Constant),
    }
}

fn drawn(fields: Fields, read: impl Fn(Field) -> Result<f64>) -> Result<Distribution> {
    let positive = |field: Field| match read(field)? {
        0.0 => Err(field.must_be("more than zero")),
        figure => Ok(figure),
    };
    let form = fields.required_rival()?;
    Ok(match form.key {
        "exponential" => match read(form)? {
            0.0 => Distribution::Constant(0.0),
            mean => Distribution::Exponential { mean },
        },
        "uniform" => match form.bounds(&read)? {
            (low, high) if low == high => Distribution::Constant(low),
            (low, high) => Distribution::Uniform { low, high },
        },
        "normal" => {
            let normal = fields.table("normal")?;
            let (mean, sd) = (read(normal.required("mean")?)?, read(normal.required("sd")?)?);
            Distribution::Normal { mean, sd }
        }
        "lognormal" => log_normal(fields.table("lognormal")?, &read, positive)?,
        "pareto" => {
            let pareto = fields.table("pareto")?;
            let shape = pareto.required("shape")?.number_in(0.1..=1000.0)?;
            Distribution::Pareto { min: positive(pareto.required("min")?)?, shape }
        }
        _ => Distribution::Empirical(form.filled_list(&read)?),
    })
}

fn log_normal(
    fields: Fields,
    read: impl Fn(Field) -> Result<f64>,
    positive: impl Fn(Field) -> Result<f64>,
) -> Result<Distribution> {
    let (mu, sigma) = match ["mean", "sd", "p50", "p99"].map(|key| fields.get(key)) {
        [Some(mean), Some(sd), None, None] => {
            let (mean, sd) = (positive(mean)?.max(1.0), read(sd)?);
            let variance = (sd / mean).powi(2).ln_1p();
            (mean.ln() - variance / 2.0, variance.sqrt())
        }
        [None, None, Some(p50), Some(p99)] => {
            let (median, tail) = (positive(p50)?.max(1.0), positive(p99)?.max(1.0));
            if tail < median {
                return Err(p99.must_be("at least `p50`"));
            }
            (median.ln(), (tail / median).ln() / Z_99)
        }
        _ => {
            let message = "`lognormal` needs either `mean` and `sd`, or `p50` and `p99`";
            return Err(fields.node.origin.error(message));
        }
    };
    Ok(Distribution::LogNormal { mu, sigma })
}

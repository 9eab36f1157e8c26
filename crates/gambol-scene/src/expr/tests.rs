//! Values against closed forms, derivatives against differences, and batches against single values.

use approx::assert_relative_eq;

use super::*;

const XY: Slots = Slots(&["x", "y"]);
const SMOOTH: &[&str] = &[
    "x * y - x / (1 + y ^ 2)",
    "sin(3 * x) * cos(x * y) + tan(x / 4)",
    "exp(-x) * ln(2 + y) + sqrt(x + 2) ^ y + x ^ 3",
    "asin(x / 3) + acos(x * y / 5) + atan2(y, x) + atan(x) + tanh(x)",
    "min(x, y) + max(x, 2 * y) + abs(x - 1) + if(x < y, x * x, y)",
    "smoothstep(0, 2, x) + length(x, y) + x % 0.7 + mix(x, y, x)",
    "noise(2 * x, y, x * y)",
];

fn parse(text: &str) -> Expr {
    Expr::parse_as(text, &XY, None).unwrap()
}

#[test]
fn operators_bind_as_in_mathematics_and_constants_fold() {
    for (text, value) in [
        ("1 + 2 * 3 - 4 / 8", 6.5),
        ("-2 ^ 2", -4.0),
        ("2 ^ 3 ^ 2", 512.0),
        ("2 ^ -1 * 4", 2.0),
        ("10 - 4 - 3", 3.0),
        ("-1 % 3", 2.0),
        ("deg(atan2(1, 1))", 45.0),
        ("1.5e2 + .5 + 1_000", 1150.5),
        ("if(not 1 > 2 and (2 != 2 or true), 7, x)", 7.0),
        ("ceil(1.2) + round(2.5) + fract(-0.25) + sign(-3) + clamp(5, 0, 2) + ramp(2, 4, 3)", 7.25),
    ] {
        assert_relative_eq!(parse(text).as_constant().unwrap(), value, max_relative = 1e-15);
    }
}

#[test]
fn equal_steps_are_shared_and_substitution_folds() {
    let expr = parse("sin(x + y) * sin(x + y)");
    assert_eq!(expr.steps().len(), 3);
    assert_eq!(expr.substitute(|_| Some(0.25.into())).as_constant(), Some(libm::sin(0.5).powi(2)));
}

#[test]
fn first_and_second_derivatives_match_central_differences() {
    for expr in SMOOTH.iter().flat_map(|text| [parse(text), parse(text).derivative(1)]) {
        for [x, y] in [[0.3, 0.8], [1.3, 0.45]] {
            let difference = (expr.eval(&[x + 1e-6, y]) - expr.eval(&[x - 1e-6, y])) / 2e-6;
            assert_relative_eq!(expr.derivative(0).eval(&[x, y]), difference, epsilon = 1e-6, max_relative = 1e-6);
        }
    }
}

#[test]
fn a_batch_agrees_with_single_values() {
    let xs: Vec<f32> = (0..150).map(|k| 0.013 * k as f32 + 0.001).collect();
    for text in SMOOTH.iter().chain(&["random(x, 3) + y", "sin(32 * x) + cos(-64 * x)", "y"]) {
        let expr = parse(text);
        let mut values = vec![0.0; xs.len()];
        Program::new([&expr]).run(&[Input::Varying(&xs), Input::Uniform(0.6)], &mut [&mut values]);
        for (&x, &value) in xs.iter().zip(&values) {
            assert_relative_eq!(f64::from(value), expr.eval(&[x.into(), 0.6]), epsilon = 5e-6, max_relative = 5e-6);
        }
    }
}

#[test]
fn random_numbers_are_uniform() {
    let expr = parse("random(x)");
    let mut bins = [0; 10];
    (0..20_000).for_each(|k| bins[(expr.eval(&[k.into()]) * 10.0) as usize] += 1);
    assert!(bins.iter().all(|count| (1850..2150).contains(count)), "{bins:?}");
}

#[test]
fn errors_point_at_their_cause() {
    for (text, culprit, says) in [
        ("1 + sine(x)", "sine", "\"sin\""),
        ("2 x", "x", "multiply"),
        ("x + (y < 1)", "(y < 1)", "if("),
        ("x && y", "&&", "\"and\""),
        ("0 < x < 1", "0 < x < 1", "and"),
        ("x + z", "z", "x, y"),
        ("random()", "random()", "key"),
    ] {
        let error = Expr::parse(text, &XY).unwrap_err();
        assert_eq!(&text[error.span], culprit);
        assert!(error.help.as_ref().unwrap().contains(says), "{text}: {:?}", error.help);
    }
    for text in ["(".repeat(100_000), "-".repeat(100_000), "x+".repeat(100_000)] {
        assert!(Expr::parse(&text, &XY).unwrap_err().message.contains("limit"));
    }
}

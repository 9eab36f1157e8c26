//! Forward, inverse and hybrid dynamics against answers from MuJoCo.

use gambol_control::articulated::{Dynamics, JointModel, Kinematics, Link, Mechanism, rotation_vector};
use gambol_control::figure::Figure;
use gambol_physics::Placement;
use glam::{DMat3, DQuat, DVec3};
use serde_json::Value;

fn numbers(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .map_or_else(|| value.as_f64().into_iter().collect(), |items| items.iter().flat_map(numbers).collect())
}

#[track_caller]
fn assert_matches(found: impl IntoIterator<Item = f64>, expected: &Value) {
    let (found, expected): (Vec<f64>, _) = (found.into_iter().collect(), numbers(expected));
    let tolerance = 1e-9 * expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance), "{found:?} is not {expected:?}");
}

fn link(body: &Value) -> Link {
    let vector = |key: &str| body.get(key).map_or(DVec3::ZERO, |value| DVec3::from_slice(&numbers(value)));
    Link {
        name: String::new(),
        parent: body["parent"].as_u64().map(|parent| parent as usize),
        rest: Placement::at(vector("offset")),
        joint: if body["joint"] == "free" { JointModel::Free } else { JointModel::hinge(vector("axis")) },
        mass: numbers(&body["mass"])[0],
        center: vector("com"),
        inertia: DMat3::from_cols_slice(&numbers(&body["inertia"])),
    }
}

fn check(mechanism: &Mechanism, state: &Value) {
    let (mut q, v) = (numbers(&state["q"]), numbers(&state["v"]));
    if q.len() > v.len() {
        let turn = rotation_vector(DQuat::from_xyzw(q[4], q[5], q[6], q[3]));
        q.splice(3..7, turn.to_array());
    }
    let mut at = Kinematics::new(mechanism);
    let mut dynamics = Dynamics::new(mechanism);
    at.place(mechanism, &q);
    at.set_velocity(mechanism, &v);
    dynamics.update(mechanism, &at, &v, Figure::GRAVITY, &[]);

    let world = &state["world"];
    assert_matches(at.frames.iter().flat_map(|frame| frame.position.to_array()), &world["body_origin"]);
    assert_matches([at.kinetic_energy()], &world["kinetic_energy"]);
    assert_matches([at.potential_energy(Figure::GRAVITY)], &world["potential_energy"]);
    assert_matches(at.momentum().linear.to_array(), &world["linear_momentum"]);
    assert_matches(at.momentum().angular.to_array(), &world["angular_momentum"]);
    assert_matches(dynamics.bias.clone(), &state["bias"]);
    let column = |k: usize| {
        let unit = (0..v.len()).map(|j| f64::from(j == k)).collect::<Vec<_>>();
        let mut column = vec![0.0; v.len()];
        dynamics.mass.add_product(mechanism, 1.0, &unit, &mut column);
        column
    };
    assert_matches((0..v.len()).flat_map(column), &state["mass_matrix"]);

    let mut acceleration = numbers(&state["inverse_dynamics"]["a_in"]);
    let mut force = numbers(&state["forward_dynamics"]["tau_in"]);
    let mut out = v.clone();
    dynamics.inverse(mechanism, &acceleration, &mut out);
    assert_matches(out.clone(), &state["inverse_dynamics"]["tau_out"]);
    dynamics.forward(mechanism, &force, &mut out);
    assert_matches(out, &state["forward_dynamics"]["a_out"]);
    let listed = numbers(&state["hybrid_dynamics"]["prescribed"]);
    let imposed: Vec<bool> = (0..v.len()).map(|k| listed.contains(&(k as f64))).collect();
    dynamics.hybrid(mechanism, &imposed, &mut acceleration, &mut force);
    assert_matches(acceleration, &state["hybrid_dynamics"]["a_out"]);
    assert_matches(force, &state["hybrid_dynamics"]["tau_out"]);
}

#[test]
fn dynamics_match_mujoco_to_nine_digits() {
    let reference: Value = serde_json::from_str(include_str!("../../../../tests/samples/dynamics.json")).unwrap();
    let mut checked = 0;
    for model in reference["models"].as_array().unwrap() {
        let mechanism = Mechanism::new(model["bodies"].as_array().unwrap().iter().map(link).collect());
        for state in model["states"].as_array().unwrap() {
            check(&mechanism, state);
            checked += 1;
        }
    }
    assert!(checked > 0);
}

//! A script flies a drone round four waypoints by pushing its body, and the hum of its rotors follows the thrust.
//!
//!     cargo run --release -p gambol --example hover -- hover.mp4

use gambol::{Point, Render, Scene, Space, Vector};

const SCENE: &str = r##"gambol 1
timeline seconds=8 fps=30
var effort=1
plane 30 color="#d9cbb0" { solid; }
box 0.5 0.12 0.5 round=0.04 name=drone y=0.06 color=teal {
    body mass=1
    repeat k count=3 { sound tone="180 * (k + 1)" pitch="sqrt(effort)" volume="0.4 / (k + 1)" near=4; }
}
sphere name=goal radius=0.08 x=-2 y=1 color=orange glow=1 { sound tone=1320 decay=0.4 volume=0.4 near=4; }
on key=arrived { play goal; }
camera y=2.5 z=7 { look-at 0 1.2 0; }"##;

const WAYPOINTS: [[f32; 3]; 4] = [[-2.0, 1.0, 0.0], [0.0, 2.5, -2.0], [2.0, 1.0, 0.0], [0.0, 0.6, 2.0]];
/// Metres from a waypoint at which it counts as reached.
const REACHED: f32 = 0.25;
/// In newtons.
const WEIGHT: f32 = 9.81;
/// The gains of a proportional-derivative controller that damps 1 kg critically.
const STIFFNESS: f32 = 9.0;
const DAMPING: f32 = 6.0;

fn main() -> gambol::Result<()> {
    let mut scene = Scene::parse(SCENE)?;
    let drone = scene.find("drone")?;
    let goal = scene.find("goal")?;

    // The closure owns this, so it is the script's state, and seeking restores it.
    let mut next = 0;
    scene.add_script(drone, &[goal], move |tick| {
        let here = tick.position(drone, Space::World)?;
        if here.distance(WAYPOINTS[next]) < REACHED {
            next = (next + 1) % WAYPOINTS.len();
            tick.set_position(goal, Space::World, WAYPOINTS[next])?;
            tick.press("arrived")?;
        }
        let error = Point::from(WAYPOINTS[next]) - here;
        let thrust = error * STIFFNESS - tick.velocity(drone)? * DAMPING + Vector::new(0.0, WEIGHT, 0.0);
        tick.impulse(drone, thrust * tick.seconds() as f32, None)?;
        tick.set_variable("effort", (thrust.length() / WEIGHT).into())?;
        Ok(())
    })?;

    let output = std::env::args().nth(1).unwrap_or("hover.mp4".to_owned());
    Render::new().write(&scene.compile()?, output).map(drop)
}

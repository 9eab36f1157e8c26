//! Builds a scene from calls in the style of classic OpenGL.

use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::{Camera, Light, Material, Model, Shape, Space, require};
use crate::{Direction, Error, NodeId, Point, Result, Rotation, Scene, Transform, Vector};

const MAX_LIST_DEPTH: u32 = 64;
const MAX_COMMANDS: u64 = 1 << 24;

/// Which of a [`Recorder`]'s stacks the matrix calls act on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixMode {
    /// Places what is drawn.
    #[default]
    Model,
    /// Holds the lens, and the view transform that follows it.
    Projection,
}

/// Recorded calls, to be played any number of times by [`Recorder::call`].
#[derive(Clone, Debug)]
pub struct DisplayList(Arc<List>);

#[derive(Debug, Default)]
struct List {
    name: String,
    commands: Vec<Command>,
    depth: u32,
    /// Commands run by one call, nested ones included.
    cost: u64,
}

#[derive(Clone, Debug)]
enum Command {
    Mode(MatrixMode),
    Push,
    Pop,
    Identity,
    Multiply(Transform),
    Lens(Camera),
    Material(Arc<Material>),
    Draw(String, Shape),
    Light(String, Light),
    Call(DisplayList),
}

/// One matrix of a stack, as a transform below a node; for the projection, after a lens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Level {
    below: Option<NodeId>,
    matrix: Transform,
    lens: Option<Camera>,
}

/// Matrix stacks and display lists that yield an ordinary [`Scene`].
///
/// Each shape or light becomes a node, and each call of a list becomes a group with the list's name.
/// As in OpenGL, calls do not fail: the first fault is kept, and [`Recorder::finish`] returns it.
#[derive(Debug, Default)]
pub struct Recorder {
    scene: Scene,
    mode: MatrixMode,
    /// For each mode, the current matrix and those pushed below it.
    stacks: [(Level, Vec<Level>); 2],
    material: Arc<Material>,
    /// The projection that the last camera was made from.
    viewed: Level,
    /// The lists being recorded, innermost last.
    open: Vec<List>,
    spent: u64,
    fault: Option<Error>,
}

impl Recorder {
    /// Both stacks hold the identity, and the model stack is chosen.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the stack that later calls act on.
    pub fn matrix_mode(&mut self, mode: MatrixMode) -> &mut Self {
        self.issue(Command::Mode(mode))
    }

    /// Saves the current matrix.
    pub fn push(&mut self) -> &mut Self {
        self.issue(Command::Push)
    }

    /// Goes back to the last matrix saved.
    pub fn pop(&mut self) -> &mut Self {
        self.issue(Command::Pop)
    }

    /// Replaces the current matrix with the identity.
    pub fn identity(&mut self) -> &mut Self {
        self.issue(Command::Identity)
    }

    /// Multiplies the current matrix on the right, so the last transform given acts first.
    pub fn multiply(&mut self, transform: impl Into<Transform>) -> &mut Self {
        self.issue(Command::Multiply(transform.into()))
    }

    /// Multiplies by a translation.
    pub fn translate(&mut self, offset: impl Into<Vector>) -> &mut Self {
        self.multiply(Transform::from_translation(offset))
    }

    /// Multiplies by a rotation.
    pub fn rotate(&mut self, degrees: f32, axis: Direction) -> &mut Self {
        self.multiply(Rotation::from_axis_angle(axis, degrees))
    }

    /// Multiplies by a scale.
    pub fn scale(&mut self, factors: impl Into<Vector>) -> &mut Self {
        self.multiply(Transform::from_scale(factors))
    }

    /// Multiplies by a view transform. On the projection stack it places the camera; on the model
    /// stack it moves the world in front of a camera at the origin.
    pub fn look_at(&mut self, eye: impl Into<Point>, target: impl Into<Point>, up: Direction) -> &mut Self {
        match Transform::look_at(eye, target, up).and_then(Transform::inverse) {
            Some(view) => self.multiply(view),
            None => self.keep(require(false, "look_at needs an eye and a target that are finite and apart")),
        }
    }

    /// Starts the projection matrix with a lens. Each projection that is drawn through becomes a camera.
    pub fn lens(&mut self, camera: Camera) -> &mut Self {
        self.issue(Command::Lens(camera))
    }

    /// Sets the material of later shapes.
    pub fn material(&mut self, material: &Material) -> &mut Self {
        self.issue(Command::Material(Arc::new(material.clone())))
    }

    /// Adds a shape, placed by the model matrix.
    pub fn draw(&mut self, name: &str, shape: &Shape) -> &mut Self {
        self.issue(Command::Draw(name.to_owned(), shape.clone()))
    }

    /// Adds a light, placed by the model matrix.
    pub fn light(&mut self, name: &str, light: Light) -> &mut Self {
        self.issue(Command::Light(name.to_owned(), light))
    }

    /// Records the calls that `record` makes, without carrying them out.
    pub fn list(&mut self, name: &str, record: impl FnOnce(&mut Self)) -> DisplayList {
        self.open.push(List { name: name.to_owned(), ..List::default() });
        record(self);
        DisplayList(Arc::new(self.open.pop().unwrap_or_default()))
    }

    /// Plays a list. As in OpenGL, what it does to the matrices and the material outlasts it.
    pub fn call(&mut self, list: &DisplayList) -> &mut Self {
        let is_shallow = list.0.depth < MAX_LIST_DEPTH;
        self.keep(require(is_shallow, format_args!("display lists nest deeper than the limit of {MAX_LIST_DEPTH}")));
        self.issue(Command::Call(list.clone()))
    }

    /// The scene, or the first fault. A push that was never popped is one.
    pub fn finish(mut self) -> Result<Scene> {
        let is_balanced = self.stacks.iter().all(|(_, saved)| saved.is_empty());
        self.keep(require(is_balanced, "a matrix was pushed and never popped"));
        self.fault.map_or(Ok(self.scene), Err)
    }

    fn keep(&mut self, outcome: Result<()>) -> &mut Self {
        self.fault = self.fault.take().or(outcome.err());
        self
    }

    fn issue(&mut self, command: Command) -> &mut Self {
        let (depth, cost) = match &command {
            Command::Call(list) => (list.0.depth + 1, list.0.cost.saturating_add(1)),
            _ => (0, 1),
        };
        match self.open.last_mut() {
            _ if self.fault.is_some() => self,
            Some(list) => {
                list.depth = list.depth.max(depth);
                list.cost = list.cost.saturating_add(cost);
                list.commands.push(command);
                self
            }
            None => {
                self.spent = self.spent.saturating_add(cost);
                let fits =
                    require(self.spent <= MAX_COMMANDS, format_args!("there are over {MAX_COMMANDS} calls to play"));
                let outcome = fits.and_then(|()| self.run(&command));
                self.keep(outcome)
            }
        }
    }

    fn run(&mut self, command: &Command) -> Result<()> {
        let (current, saved) = &mut self.stacks[self.mode as usize];
        match command {
            Command::Mode(mode) => self.mode = *mode,
            Command::Push => saved.push(*current),
            Command::Pop => {
                *current = saved.pop().ok_or_else(|| Diagnostic::error("a matrix was popped that was never pushed"))?
            }
            Command::Identity => *current = Level::default(),
            Command::Multiply(transform) => current.matrix = current.matrix * *transform,
            Command::Lens(camera) => {
                let is_first = self.mode == MatrixMode::Projection && *current == Level::default();
                require(is_first, "a lens goes on the projection stack, while that holds the identity")?;
                current.lens = Some(*camera);
            }
            Command::Material(material) => self.material = material.clone(),
            Command::Draw(name, shape) => {
                let model = Model::new(shape, &self.material)?;
                self.add_camera()?;
                self.place(|scene, parent| scene.add_model(parent, name, &model))?;
            }
            Command::Light(name, light) => drop(self.place(|scene, parent| scene.add_light(parent, name, *light))?),
            Command::Call(list) => self.play(&list.0)?,
        }
        Ok(())
    }

    fn play(&mut self, list: &List) -> Result<()> {
        let outer = self.stacks[0].0;
        let group = Some(self.place(|scene, parent| scene.add(parent, &list.name))?);
        self.stacks[0].0 = Level { below: group, ..Level::default() };
        list.commands.iter().try_for_each(|command| self.run(command))?;
        let current = &mut self.stacks[0].0;
        if current.below == group {
            *current = Level { matrix: outer.matrix * current.matrix, ..outer };
        }
        Ok(())
    }

    fn place(&mut self, add: impl FnOnce(&mut Scene, Option<NodeId>) -> Result<NodeId>) -> Result<NodeId> {
        let Level { below, matrix, .. } = self.stacks[0].0;
        let node = add(&mut self.scene, below)?;
        self.scene.set_transform(node, Space::Parent, matrix)?;
        Ok(node)
    }

    fn add_camera(&mut self) -> Result<()> {
        let projection = self.stacks[1].0;
        if std::mem::replace(&mut self.viewed, projection) == projection || projection == Level::default() {
            return Ok(());
        }
        let (lens, placement) = projection.lens.zip(projection.matrix.inverse()).ok_or_else(|| {
            Diagnostic::error("a projection must be a lens, followed by transforms that do not flatten the view")
        })?;
        let camera = self.scene.add_camera(None, "camera", lens)?;
        self.scene.set_transform(camera, Space::World, placement)
    }
}

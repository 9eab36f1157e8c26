//! Scripts: calling a Python function before each tick, and the tick as that function sees it.

#![allow(unsafe_code, reason = "a Python object cannot borrow, so the tick is lent to it by a pointer")]

use std::cell::Cell;
use std::error::Error;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use gambol::{NodeId, Point, ScriptTick, Space};
use pyo3::prelude::*;

use crate::messages::{Result, refusal};
use crate::options;
use crate::work::lock;

type Outcome = std::result::Result<(), Box<dyn Error + Send + Sync>>;

thread_local! {
    static IS_IN_SCRIPT: Cell<bool> = const { Cell::new(false) };
}

/// Work that a script started would wait for the very thread, or the very scene, that is waiting for the script.
pub fn refuse_within_script() -> Result<()> {
    match IS_IN_SCRIPT.get() {
        true => Err(refusal("a script cannot open, play or render a scene; it reads its own through the tick")),
        false => Ok(()),
    }
}

/// `script` is a `gambol._scripting.Script`. Copies of the closure share it, and one that is about to change a shared
/// script copies it first. So a checkpoint needs no GIL and cannot fail, and the state at time 0 is never changed.
pub fn closure(script: Py<PyAny>) -> impl FnMut(&mut ScriptTick<'_>) -> Outcome + Clone + Send + Sync + 'static {
    let mut script = Arc::new(script);
    move |tick| {
        let called = Python::try_attach(|py| {
            if Arc::get_mut(&mut script).is_none() {
                script = Arc::new(script.call_method0(py, "copy")?);
            }
            lend(py, tick, |lent| script.call_method1(py, "run", (lent,))?.extract::<Option<String>>(py))
        });
        match called.ok_or("Python is shutting down")? {
            Ok(None) => Ok(()),
            Ok(Some(failure)) => Err(failure.into()),
            Err(raised) => Err(raised.to_string().into()),
        }
    }
}

/// Gives Python the tick for the length of one call.
fn lend<T>(py: Python<'_>, tick: &mut ScriptTick<'_>, call: impl FnOnce(&Py<Tick>) -> PyResult<T>) -> PyResult<T> {
    /// With whether this thread was in a script already, as it may be when it takes up work while it waits.
    struct Loan(Py<Tick>, bool);

    impl Drop for Loan {
        fn drop(&mut self) {
            *lock(&self.0.get().0) = None;
            IS_IN_SCRIPT.set(self.1);
        }
    }

    let lent = Py::new(py, Tick(Mutex::new(Some(Lent(NonNull::from(tick).cast())))))?;
    let loan = Loan(lent, IS_IN_SCRIPT.replace(true));
    call(&loan.0)
}

/// The lifetime is not true; see [`Tick::with`].
struct Lent(NonNull<ScriptTick<'static>>);

// SAFETY: it stands for a `&mut ScriptTick`, which is `Send`.
unsafe impl Send for Lent where ScriptTick<'static>: Send {}

/// Empty once the call that it was made for has returned.
#[pyclass(frozen)]
pub struct Tick(Mutex<Option<Lent>>);

impl Tick {
    fn with<T>(&self, act: impl FnOnce(&mut ScriptTick<'_>) -> gambol::Result<T>) -> Result<T> {
        let mut lent = lock(&self.0);
        let lent =
            lent.as_mut().ok_or_else(|| refusal("a tick can be used only during the call that it is given to"))?;
        // SAFETY: `lend` holds the only other reference, does not use it, and takes the pointer back under this lock
        // before that borrow ends. `act` must work for any lifetime, so nothing that it returns can borrow the tick.
        Ok(act(unsafe { lent.0.as_mut() })?)
    }

    /// Acts on the node at a path, or with none on the script's own.
    fn on<T>(
        &self,
        path: Option<&str>,
        act: impl FnOnce(&mut ScriptTick<'_>, NodeId) -> gambol::Result<T>,
    ) -> Result<T> {
        self.with(|tick| {
            let node = path.map_or(Ok(tick.node()), |path| tick.find(path))?;
            act(tick, node)
        })
    }
}

fn space(word: &str) -> Result<Space> {
    options::choice("space", word, &[("local", Space::Local), ("parent", Space::Parent), ("world", Space::World)])
}

#[pymethods]
impl Tick {
    fn timing(&self) -> Result<(f64, f64)> {
        self.with(|tick| Ok((tick.time(), tick.seconds())))
    }

    fn position(&self, node: Option<&str>, within: &str) -> Result<[f32; 3]> {
        let space = space(within)?;
        self.on(node, |tick, node| Ok(tick.position(node, space)?.into()))
    }

    fn rotation(&self, node: Option<&str>, within: &str) -> Result<[f32; 4]> {
        let space = space(within)?;
        self.on(node, |tick, node| Ok(tick.rotation(node, space)?.to_quaternion()))
    }

    fn transform(&self, node: Option<&str>, within: &str) -> Result<[[f32; 4]; 4]> {
        let space = space(within)?;
        self.on(node, |tick, node| Ok(tick.transform(node, space)?.to_columns()))
    }

    fn velocity(&self, node: Option<&str>) -> Result<[f32; 3]> {
        self.on(node, |tick, node| Ok(tick.velocity(node)?.into()))
    }

    /// This waits for other threads, which may be waiting for the GIL to run scripts of their own.
    fn members(&self, py: Python<'_>, flock: Option<&str>) -> Result<Vec<[f32; 3]>> {
        py.detach(|| self.on(flock, |tick, flock| Ok(tick.members(flock)?.into_iter().map(Into::into).collect())))
    }

    fn variable(&self, name: &str) -> Result<f64> {
        self.with(|tick| tick.variable(name))
    }

    fn set_variable(&self, name: &str, value: f64) -> Result<()> {
        self.with(|tick| tick.set_variable(name, value))
    }

    fn press(&self, key: &str) -> Result<()> {
        self.with(|tick| tick.press(key))
    }

    fn impulse(&self, body: Option<&str>, impulse: [f32; 3], point: Option<[f32; 3]>) -> Result<()> {
        self.on(body, |tick, body| tick.impulse(body, impulse, point.map(Point::from)))
    }

    fn place(
        &self,
        node: Option<&str>,
        position: Option<[f32; 3]>,
        rotation: Option<[f32; 4]>,
        scale: Option<[f32; 3]>,
        within: &str,
    ) -> Result<()> {
        let space = space(within)?;
        let rotation = rotation.map(options::rotation).transpose()?;
        self.on(node, |tick, node| {
            position.into_iter().try_for_each(|position| tick.set_position(node, space, position))?;
            rotation.into_iter().try_for_each(|rotation| tick.set_rotation(node, space, rotation))?;
            scale.into_iter().try_for_each(|scale| tick.set_scale(node, scale))
        })
    }

    fn translate(&self, node: Option<&str>, offset: [f32; 3], within: &str) -> Result<()> {
        let space = space(within)?;
        self.on(node, |tick, node| tick.translate(node, space, offset))
    }

    fn rotate(&self, node: Option<&str>, turn: [f32; 4], within: &str) -> Result<()> {
        let space = space(within)?;
        let turn = options::rotation(turn)?;
        self.on(node, |tick, node| tick.rotate(node, space, turn))
    }
}

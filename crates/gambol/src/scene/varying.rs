//! Models, lights and lenses that your own function builds again for each frame.

use super::{Camera, Light, Look, Model, Timed, Varying};
use crate::syntax::Origin;
use crate::{Formula, NodeId, Result, Scene};

impl Scene {
    /// Has a node show whatever `build` makes from the values of some formulas, so that sizes and
    /// materials can vary. `build` must give the same model for the same numbers.
    ///
    /// ```
    /// use gambol::{Material, Model, Scene, Shape};
    ///
    /// let mut scene = Scene::new();
    /// let ring = scene.add(None, "ring")?;
    /// scene.vary_model(ring, ["1 + t", "exp(-t)"], |[radius, opacity]| {
    ///     Model::new(&Shape::torus(radius, 0.1, 48)?, &Material::new().opacity(opacity))
    /// })?;
    /// # Ok::<(), gambol::Error>(())
    /// ```
    pub fn vary_model<const N: usize>(
        &mut self,
        node: NodeId,
        formulas: [impl Into<Formula>; N],
        build: impl Fn([f32; N]) -> Result<Model> + Send + Sync + 'static,
    ) -> Result<()> {
        let id = self.resolve(node)?;
        if self.content.graph[id].skin.is_some() {
            return Err(self.fault(id, "is skinned, so its model cannot vary").into());
        }
        let model = self.timed(formulas, build)?;
        self.note_files(&model.first);
        self.furnish(node, Look::Model(model.map(|model| Ok(model.inner))?))
    }

    /// As [`Scene::vary_model`], for the node's light.
    pub fn vary_light<const N: usize>(
        &mut self,
        node: NodeId,
        formulas: [impl Into<Formula>; N],
        build: impl Fn([f32; N]) -> Light + Send + Sync + 'static,
    ) -> Result<()> {
        let light = self.timed(formulas, move |values| build(values).checked())?;
        self.furnish(node, Look::Light(light))
    }

    /// As [`Scene::vary_model`], for the node's lens.
    pub fn vary_camera<const N: usize>(
        &mut self,
        node: NodeId,
        formulas: [impl Into<Formula>; N],
        build: impl Fn([f32; N]) -> Camera + Send + Sync + 'static,
    ) -> Result<()> {
        let lens = self.timed(formulas, move |values| build(values).checked())?;
        self.furnish(node, Look::Camera(lens))
    }

    fn timed<T: Clone + Send + Sync + 'static, const N: usize>(
        &self,
        formulas: [impl Into<Formula>; N],
        build: impl Fn([f32; N]) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Timed<T>> {
        let numbers =
            formulas.into_iter().map(|formula| formula.into().compile(&self.script)).collect::<Result<_>>()?;
        let start: Vec<f64> = [0.0].into_iter().chain(self.script.variables.iter().map(|it| it.initial)).collect();
        let build = move |values: &[f32]| {
            build(std::array::from_fn(|k| values[k])).map_err(|error| error.messages()[0].0.clone())
        };
        Ok(Timed::of(numbers, &start, build)?)
    }

    fn furnish(&mut self, node: NodeId, look: Look) -> Result<()> {
        let node = self.resolve(node)?;
        look.put_on(&mut self.content.graph[node]);
        self.script.add(Some(node), Origin::default(), Varying { node, look });
        Ok(())
    }
}

//! What a file declares a node to be, as VRM avatars and VRM animations do.

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// A bone of the humanoid, by its name in VRM 1.0, such as `leftUpperArm`.
    Bone(String),
    /// Its X translation is the weight of the facial expression of this name.
    Expression(String),
    /// A mesh whose morph targets make up expressions.
    Face(Vec<MorphBind>),
    /// A joint that is in no file: it was added, for retargeting, in place of one that a skeleton lacks.
    StandIn,
}

/// One morph target's part in an expression.
#[derive(Clone, Debug, PartialEq)]
pub struct MorphBind {
    /// Its name in VRM 1.0, such as `happy`.
    pub expression: String,
    pub morph: usize,
    /// The morph's weight when the expression's is 1.
    pub weight: f32,
}

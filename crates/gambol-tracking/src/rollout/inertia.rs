//! Featherstone's articulated-body inertia, in terms of impulses and velocities.
//!
//! A step minimises `½ Vᵀ A V - bᵀ V` over a link's next twist `V`, summed over the links. Masses, contacts and whole
//! subtrees are all terms of that form, in world axes about the link's origin, so they simply add.

use glam::Vec3;

use super::lanes::*;

/// A link's spin, and the velocity of its origin.
#[derive(Clone, Copy)]
pub struct Twist<S: Simd> {
    pub angular: Vector<S>,
    pub linear: Vector<S>,
}

impl<S: Simd> Twist<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { angular: Vector::splat(simd, Vec3::ZERO), linear: Vector::splat(simd, Vec3::ZERO) }
    }

    #[inline(always)]
    pub fn at(&self, arm: Vector<S>) -> Vector<S> {
        self.linear + self.angular.cross(arm)
    }
}

#[derive(Clone, Copy)]
pub struct ArticulatedInertia<S: Simd> {
    pub angular: Symmetric<S>,
    /// From linear velocity to angular momentum.
    pub coupling: Matrix<S>,
    pub linear: Symmetric<S>,
    /// `b`: the momentum that it would have if nothing else acted on it.
    pub momentum: Twist<S>,
}

/// What is left of an eliminated joint: its speed is `free + response · V`, for the twist `V` that carries it.
#[derive(Clone, Copy)]
pub struct Elimination<S: Simd> {
    pub response: Twist<S>,
    pub free: Number<S>,
}

impl<S: Simd> ArticulatedInertia<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = Vector::splat(simd, Vec3::ZERO);
        let none = Symmetric { diagonal: zero, off: zero };
        Self { angular: none, coupling: Matrix([zero; 3]), linear: none, momentum: Twist::zero(simd) }
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        self.angular = self.angular + other.angular;
        self.linear = self.linear + other.linear;
        for column in 0..3 {
            self.coupling.0[column] += other.coupling.0[column];
        }
        self.momentum.angular += other.momentum.angular;
        self.momentum.linear += other.momentum.linear;
    }

    #[inline(always)]
    pub fn add_point_mass(&mut self, mass: Number<S>, arm: Vector<S>) {
        let moment = arm * mass;
        let Symmetric { diagonal: squares, off } = Symmetric::outer(moment, arm);
        self.angular.diagonal +=
            Vector { x: squares.y + squares.z, y: squares.x + squares.z, z: squares.x + squares.y };
        self.angular.off = self.angular.off - off;
        self.linear.diagonal += Vector { x: mass, y: mass, z: mass };
        let [x, y, z] = &mut self.coupling.0;
        (x.y, x.z) = (x.y + moment.z, x.z - moment.y);
        (y.x, y.z) = (y.x - moment.z, y.z + moment.x);
        (z.x, z.y) = (z.x + moment.y, z.y - moment.x);
    }

    /// Adds `a bᵀ` to `A` and `a` times `push` to the momentum, for parallel `a` and `b`.
    #[inline(always)]
    pub fn add_outer(&mut self, a: &Twist<S>, b: &Twist<S>, push: Number<S>) {
        self.angular = self.angular + Symmetric::outer(a.angular, b.angular);
        self.linear = self.linear + Symmetric::outer(a.linear, b.linear);
        self.coupling.0[0] += a.angular * b.linear.x;
        self.coupling.0[1] += a.angular * b.linear.y;
        self.coupling.0[2] += a.angular * b.linear.z;
        self.momentum.angular += a.angular * push;
        self.momentum.linear += a.linear * push;
    }

    /// Frees a turn about `axis` through the origin, on which a motor gives the impulse `push - resistance · speed`.
    #[inline(always)]
    pub fn eliminate(&mut self, axis: Vector<S>, resistance: Number<S>, push: Number<S>) -> Elimination<S> {
        let column = Twist { angular: self.angular.times(axis), linear: self.coupling.transposed().times(axis) };
        let inverse = 1.0 / (axis.dot(column.angular) + resistance);
        let free = (axis.dot(self.momentum.angular) + push) * inverse;
        let lessened = Twist { angular: column.angular * -inverse, linear: column.linear * -inverse };
        self.add_outer(&column, &lessened, -free);
        Elimination { response: lessened, free }
    }

    /// The same, about a point from which its origin lies at `arm`.
    #[inline(always)]
    pub fn shifted(&self, arm: Vector<S>) -> Self {
        let [a, b, c] = self.linear.matrix().0;
        let [x, y, z] = self.coupling.0;
        let coupling = Matrix([x + arm.cross(a), y + arm.cross(b), z + arm.cross(c)]);
        let [x, y, z] = coupling.transposed().0;
        let new = Matrix([arm.cross(x), arm.cross(y), arm.cross(z)]).transposed();
        let [x, y, z] = self.coupling.transposed().0;
        let old = Matrix([arm.cross(x), arm.cross(y), arm.cross(z)]);
        Self {
            angular: self.angular + Symmetric::of(new) + Symmetric::of(old),
            coupling,
            linear: self.linear,
            momentum: Twist { angular: self.momentum.angular + arm.cross(self.momentum.linear), ..self.momentum },
        }
    }

    /// The twist of a free root, by the Schur complement of the linear block.
    #[inline(always)]
    pub fn solve(&self) -> Twist<S> {
        let mobility = self.linear.inverse();
        let rows = self.coupling.transposed();
        let [x, y, z] = rows.0;
        let through = Matrix([
            self.coupling.times(mobility.times(x)),
            self.coupling.times(mobility.times(y)),
            self.coupling.times(mobility.times(z)),
        ]);
        let unbalanced = self.momentum.angular - self.coupling.times(mobility.times(self.momentum.linear));
        let angular = (self.angular - Symmetric::of(through)).inverse().times(unbalanced);
        Twist { angular, linear: mobility.times(self.momentum.linear - rows.times(angular)) }
    }
}

impl<S: Simd> Elimination<S> {
    #[inline(always)]
    pub fn speed(&self, carried: &Twist<S>) -> Number<S> {
        self.free + self.response.angular.dot(carried.angular) + self.response.linear.dot(carried.linear)
    }
}

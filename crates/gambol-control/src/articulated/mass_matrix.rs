//! The joint-space mass matrix, and Featherstone's sparse factorisation `Lᵀ D L`, which has no fill-in on a tree.
//!
//! A row holds only its ancestors' columns, the root's first, so an ancestor's row lines up with the
//! start of its descendants'. A held degree of freedom acts as an infinite mass, which removes it from
//! the system and gives hybrid dynamics at no extra cost.

use std::ops::{Mul, SubAssign};

use super::{Kinematics, Mechanism};

#[derive(Clone, Debug)]
pub struct MassMatrix {
    entries: Vec<f64>,
    factor: Vec<f64>,
    /// `D^-½`.
    scales: Vec<f64>,
}

impl MassMatrix {
    /// Keeps a joint solvable where two of its axes line up.
    const SMALLEST_PIVOT: f64 = 1e-9;

    pub fn new(mechanism: &Mechanism) -> Self {
        let entries = vec![0.0; mechanism.chains.len()];
        Self { factor: entries.clone(), entries, scales: vec![0.0; mechanism.dofs().len()] }
    }

    /// The composite rigid body algorithm.
    pub fn update(&mut self, mechanism: &Mechanism, kinematics: &Kinematics) {
        for (dof, axis) in mechanism.dofs().iter().zip(&kinematics.axes) {
            let momentum = kinematics.composites[dof.link].momentum(axis);
            for (entry, &above) in self.entries[dof.row.clone()].iter_mut().zip(&mechanism.chains[dof.row.clone()]) {
                *entry = kinematics.axes[above as usize].dot(&momentum);
            }
        }
    }

    /// Adds `factor · M x` to `sum`.
    pub fn add_product(&self, mechanism: &Mechanism, factor: f64, x: &[f64], sum: &mut [f64]) {
        for (k, dof) in mechanism.dofs().iter().enumerate() {
            for (entry, &above) in self.entries[dof.row.clone()].iter().zip(&mechanism.chains[dof.row.clone()]) {
                sum[k] += factor * entry * x[above as usize];
                if above as usize != k {
                    sum[above as usize] += factor * entry * x[k];
                }
            }
        }
    }

    /// The inertia of one degree of freedom while all others are locked.
    pub fn diagonal(&self, mechanism: &Mechanism, dof: usize) -> f64 {
        self.entries[mechanism.dofs()[dof].row.end - 1]
    }

    /// Factorises the matrix plus a diagonal, in which infinity holds a degree of freedom.
    pub fn factorize(&mut self, mechanism: &Mechanism, diagonal: &[f64]) {
        self.factor.copy_from_slice(&self.entries);
        let dofs = mechanism.dofs();
        for (k, dof) in dofs.iter().enumerate().rev() {
            let (earlier, rest) = self.factor.split_at_mut(dof.row.start);
            let row = &mut rest[..dof.row.len()];
            let last = dof.row.len() - 1;
            let pivot = (row[last] + diagonal[k]).max(Self::SMALLEST_PIVOT * self.entries[dof.row.end - 1]);
            let inverse = 1.0 / pivot;
            self.scales[k] = inverse.sqrt();
            for (place, &above) in mechanism.chains[dof.row.start..dof.row.end - 1].iter().enumerate().rev() {
                let ratio = row[place] * inverse;
                for (entry, own) in earlier[dofs[above as usize].row.clone()].iter_mut().zip(&*row) {
                    *entry -= ratio * own;
                }
                row[place] = ratio;
            }
        }
    }

    /// Applies `D^-½ L^-ᵀ`: the first half of a solve, after which `M⁻¹` is a plain dot product.
    pub fn whiten(&self, mechanism: &Mechanism, x: &mut [f64]) {
        for (k, dof) in mechanism.dofs().iter().enumerate().rev() {
            let own = x[k];
            let row = dof.row.start..dof.row.end - 1;
            if own != 0.0 {
                for (entry, &above) in self.factor[row.clone()].iter().zip(&mechanism.chains[row]) {
                    x[above as usize] -= entry * own;
                }
                x[k] = own * self.scales[k];
            }
        }
    }

    /// As [`MassMatrix::whiten`], for a vector that is zero outside one link's chain and laid out like it.
    #[inline]
    pub fn whiten_chain<T>(&self, mechanism: &Mechanism, chain: &[u16], x: &mut [T])
    where
        T: Copy + SubAssign + Mul<f64, Output = T>,
    {
        for (place, &k) in chain.iter().enumerate().rev() {
            let own = x[place];
            let start = mechanism.dofs()[k as usize].row.start;
            for (above, &entry) in x[..place].iter_mut().zip(&self.factor[start..]) {
                *above -= own * entry;
            }
            x[place] = own * self.scales[k as usize];
        }
    }

    /// Applies `L⁻¹ D^-½`: the second half of a solve.
    pub fn unwhiten(&self, mechanism: &Mechanism, x: &mut [f64]) {
        for (k, dof) in mechanism.dofs().iter().enumerate() {
            let row = dof.row.start..dof.row.end - 1;
            let entries = self.factor[row.clone()].iter().zip(&mechanism.chains[row]);
            x[k] = entries.fold(x[k] * self.scales[k], |sum, (entry, &above)| sum - entry * x[above as usize]);
        }
    }
}

//! The kernels against closed forms, second methods and MuJoCo's answers.

mod builders;
mod contact;
mod imposing;
mod momentum;
mod reference;
mod spacetime;

//! Eigenvectors of small symmetric matrices, by the cyclic Jacobi method. Its vectors are orthogonal even where
//! eigenvalues coincide, which a closed form's are not.

/// Convergence is quadratic, so a matrix of finite numbers needs far fewer sweeps than this.
const MAX_SWEEPS: usize = 16;

/// Eigenvalues of a symmetric matrix, smallest first, each with its unit vector.
pub fn symmetric_eigen<const N: usize>(matrix: [[f64; N]; N]) -> [(f64, [f64; N]); N] {
    let negligible = 1e-13 * matrix.iter().flatten().map(|value| value.abs()).sum::<f64>();
    let mut pairs = jacobi(matrix, |entry, _| entry.abs() <= negligible);
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs
}

/// Eigenvectors in the order of the axes that they were turned from, by the least turns, so they form a rotation.
///
/// Two axes are left alone if their entry is within `tolerance` of the geometric mean of their diagonal ones. Where
/// eigenvalues coincide, noise in the matrix would otherwise choose the vectors.
pub fn nearest_eigenvectors<const N: usize>(matrix: [[f64; N]; N], tolerance: f64) -> [[f64; N]; N] {
    jacobi(matrix, |entry, [a, b]| entry.abs() <= tolerance * (a * b).abs().sqrt()).map(|(_, vector)| vector)
}

/// `is_negligible` is given an entry off the diagonal, and the diagonal entries of its row and its column.
fn jacobi<const N: usize>(
    mut matrix: [[f64; N]; N],
    is_negligible: impl Fn(f64, [f64; 2]) -> bool,
) -> [(f64, [f64; N]); N] {
    let mut vectors: [[f64; N]; N] = std::array::from_fn(|i| std::array::from_fn(|j| f64::from(i == j)));
    for _ in 0..MAX_SWEEPS {
        let mut settled = true;
        for (p, q) in (0..N).flat_map(|p| (p + 1..N).map(move |q| (p, q))) {
            if is_negligible(matrix[p][q], [matrix[p][p], matrix[q][q]]) {
                continue;
            }
            settled = false;
            // The smaller of the two rotations that make the entry at (p, q) zero.
            let theta = (matrix[q][q] - matrix[p][p]) / (2.0 * matrix[p][q]);
            let tan = theta.signum() / (theta.abs() + (theta * theta + 1.0).sqrt());
            let cos = 1.0 / (tan * tan + 1.0).sqrt();
            let turn = |a: f64, b: f64| (cos * (a - tan * b), cos * (tan * a + b));
            for row in &mut matrix {
                (row[p], row[q]) = turn(row[p], row[q]);
            }
            for rows in [&mut matrix, &mut vectors] {
                let (a, b) = (rows[p], rows[q]);
                for (k, (a, b)) in a.into_iter().zip(b).enumerate() {
                    (rows[p][k], rows[q][k]) = turn(a, b);
                }
            }
        }
        if settled {
            break;
        }
    }
    std::array::from_fn(|k| (matrix[k][k], vectors[k]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_springs_has_its_known_modes() {
        let modes = symmetric_eigen([[2.0, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 2.0]]);
        let root = 2.0_f64.sqrt();
        let expected = [(2.0 - root, [1.0, root, 1.0]), (2.0, [root, 0.0, -root]), (2.0 + root, [1.0, -root, 1.0])];
        for ((value, vector), (known, shape)) in modes.into_iter().zip(expected) {
            assert!((value - known).abs() < 1e-12);
            assert!((crate::numerics::dot(&vector, &shape).abs() - 2.0).abs() < 1e-12);
        }
    }
}
